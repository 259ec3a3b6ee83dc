#include "decode/power_records.hpp"

#include <linux/perf_event.h>

#include <cstring>

#include "event/make_event.hpp"

namespace schedwhy {
namespace {

// Returns 0 for a value that lies outside the bytes.
template <class T>
T value_in_record(std::span<const std::byte> bytes, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

}  // namespace

std::optional<PowerTracepoint> PowerTracepoint::parse(std::string_view text) {
  const TracepointFormat format(text);
  const std::optional<std::uint16_t> id = format.id();
  const TracepointField state = format.field("state");
  const TracepointField cpu = format.field("cpu_id");
  if (!id || state.size != sizeof(std::uint32_t) || cpu.size != sizeof(std::uint32_t)) return std::nullopt;
  return PowerTracepoint{*id, state.offset, cpu.offset};
}

std::uint64_t PowerDecoder::decode(std::span<const std::byte> bytes, std::vector<Event>& events) {
  std::uint64_t lost = 0;
  for (;;) {
    const auto header = value_in_record<perf_event_header>(bytes, 0);
    if (header.size < sizeof header || header.size > bytes.size()) return lost;
    const std::span body = bytes.subspan(sizeof header, header.size - sizeof header);
    bytes = bytes.subspan(header.size);
    if (header.type == PERF_RECORD_SAMPLE) take_sample(body, events);
    if (header.type == PERF_RECORD_LOST) {
      lost += value_in_record<std::uint64_t>(body, sizeof(std::uint64_t));
      entered_.reset();
    }
  }
}

void PowerDecoder::take_sample(std::span<const std::byte> body, std::vector<Event>& events) {
  constexpr std::size_t kRawOffset = sizeof(Nanos) + sizeof(std::uint32_t);  // after the time and the size
  if (body.size() < kRawOffset) return;
  const auto time = value_in_record<Nanos>(body, 0);
  const std::span raw = body.subspan(kRawOffset);
  const auto id = value_in_record<std::uint16_t>(raw, 0);
  const bool is_frequency = frequency_ && id == frequency_->id;
  const std::optional<PowerTracepoint>& layout = is_frequency ? frequency_ : idle_;
  if (!layout || id != layout->id) return;
  const auto state = value_in_record<std::uint32_t>(raw, layout->state_offset);
  const auto cpu = static_cast<CpuId>(value_in_record<std::uint32_t>(raw, layout->cpu_offset));
  if (is_frequency)
    return events.push_back(make_frequency_event(time, cpu, {from_kilohertz(state), FrequencyOrigin::set}));

  constexpr std::uint32_t kLeavesIdle = UINT32_MAX;
  if (state == kLeavesIdle && entered_) events.push_back(make_idle_exit_event(time, cpu, *entered_));
  entered_.reset();
  if (state < latencies_.size() && latencies_[state] >= kLeastDeepLatency) {
    const Nanos latency_us = std::min<Nanos>(latencies_[state] / kMicrosecond, UINT16_MAX);
    entered_ = {static_cast<std::uint16_t>(latency_us), static_cast<std::uint8_t>(state)};
  }
}

}  // namespace schedwhy
