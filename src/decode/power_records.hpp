#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "decode/tracepoint_format.hpp"
#include "event/event.hpp"

namespace schedwhy {

// An idle state that takes this long to leave is deep. The others add less than a wake-up costs anyway.
constexpr Nanos kLeastDeepLatency = 50 * kMicrosecond;

// The layout of power:cpu_frequency or power:cpu_idle.
struct PowerTracepoint {
  static std::optional<PowerTracepoint> parse(std::string_view format);

  std::uint16_t id = 0;
  std::uint16_t state_offset = 0;
  std::uint16_t cpu_offset = 0;
};

// Decodes one core's perf samples of those tracepoints. Each has a time and the raw record.
class PowerDecoder {
 public:
  // `latencies` are those of the core's idle states.
  PowerDecoder(std::optional<PowerTracepoint> frequency, std::optional<PowerTracepoint> idle,
               std::vector<Nanos> latencies)
      : frequency_(frequency), idle_(idle), latencies_(std::move(latencies)) {}

  // Appends `frequency` and `idle_exit` events, and returns how many samples the kernel lost.
  std::uint64_t decode(std::span<const std::byte> bytes, std::vector<Event>& events);

 private:
  void take_sample(std::span<const std::byte> body, std::vector<Event>& events);

  std::optional<PowerTracepoint> frequency_;
  std::optional<PowerTracepoint> idle_;
  std::vector<Nanos> latencies_;
  std::optional<IdleExit> entered_;  // the deep state that the core is in
};

}  // namespace schedwhy
