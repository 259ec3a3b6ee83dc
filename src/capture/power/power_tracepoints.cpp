#include "capture/power/power_tracepoints.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <ctime>
#include <map>

#include "decode/perf_ring.hpp"
#include "sys/core_power.hpp"
#include "sys/files.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy {
namespace {

// A sample takes 40 bytes. So at a poll every 50 ms, a core can go idle over 100,000 times a second.
constexpr std::size_t kPowerBufferBytes = 512 << 10;

std::size_t first_deep_state(const std::vector<Nanos>& latencies) {
  const auto is_deep = [](Nanos latency) { return latency >= kLeastDeepLatency; };
  return static_cast<std::size_t>(std::ranges::find_if(latencies, is_deep) - latencies.begin());
}

perf_event_attr power_event(std::uint16_t id) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_TRACEPOINT;
  attr.config = id;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

PowerTracepoints::PowerTracepoints(const CpuSet& cpus, bool wants_frequency) {
  std::map<CpuId, std::vector<Nanos>> latencies;
  bool has_deep_state = false;
  for (const CpuId cpu : cpus.list()) {
    const std::vector<Nanos>& own = latencies[cpu] = idle_exit_latencies(cpu);
    has_deep_state |= first_deep_state(own) < own.size();
  }
  if (!wants_frequency && !has_deep_state) return;
  const Result<Descriptor> tracefs = open_tracefs();
  if (!tracefs) return;
  const auto layout_of = [&](const char* path) {
    return PowerTracepoint::parse(read_small_file(path, tracefs->get()).value_or(""));
  };
  if (wants_frequency) frequency_ = layout_of("events/power/cpu_frequency/format");
  if (has_deep_state) idle_ = layout_of("events/power/cpu_idle/format");
  // Any core can set the clock of another, so it is all cores or none.
  for (auto& [cpu, own] : latencies) {
    if (open_core(cpu, std::move(own))) continue;
    cores_.clear();
    return;
  }
  sees_frequency_ = frequency_.has_value();
  sees_idle_exits_ = idle_.has_value();
}

bool PowerTracepoints::open_core(CpuId cpu, std::vector<Nanos> latencies) {
  const std::size_t deep = first_deep_state(latencies);
  const std::optional<PowerTracepoint> idle = deep < latencies.size() ? idle_ : std::nullopt;
  const std::optional<PowerTracepoint> first = idle ? idle : frequency_;
  if (!first) return true;
  Result<PerfBuffer> buffer = PerfBuffer::of_core(power_event(first->id), cpu, kPowerBufferBytes);
  if (!buffer) return false;
  Core& core = cores_.emplace_back(Core{std::move(*buffer), {}, {frequency_, idle, std::move(latencies)}});
  if (!idle) return true;
  // The filter only saves work, so its failure does no harm. An exit has the highest state of all.
  ioctl(core.buffer.fd(), PERF_EVENT_IOC_SET_FILTER, fmt::format("state >= {}", deep).c_str());
  return !frequency_ || core.events.emplace_back(core.buffer.attach(power_event(frequency_->id), -1));
}

std::uint64_t PowerTracepoints::drain(std::vector<Event>& events) {
  constexpr std::size_t kLeastRoom = 128;
  std::uint64_t lost = 0;
  was_full_ = false;
  for (Core& core : cores_) {
    copy_perf_records(core.buffer.control(), core.buffer.data(), core.tail, copy_);
    was_full_ |= copy_.size() + kLeastRoom >= kPowerBufferBytes;
    lost += core.decoder.decode(copy_, events);
  }
  return lost;
}

}  // namespace schedwhy
