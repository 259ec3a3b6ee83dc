#pragma once

#include "decode/power_records.hpp"
#include "event/trace_info.hpp"
#include "sys/perf_event.hpp"

namespace schedwhy {

// Follows power:cpu_frequency and power:cpu_idle on every core. It uses perf, which works beside any source.
class PowerTracepoints {
 public:
  // It follows what it can, and nothing without the privilege. Idle states are followed only on the cores
  // that have a deep one.
  PowerTracepoints(const CpuSet& cpus, bool wants_frequency);

  bool sees_frequency() const { return sees_frequency_; }
  bool sees_idle_exits() const { return sees_idle_exits_; }
  // Appends the new events, with the kernel's times, and returns how many were lost.
  std::uint64_t drain(std::vector<Event>& events);
  // Whether the last drain found a buffer full. The kernel counts that loss only in the next.
  bool was_full() const { return was_full_; }

 private:
  struct Core {
    PerfBuffer buffer;
    std::vector<Descriptor> events;
    PowerDecoder decoder;
    std::uint64_t tail = 0;
  };

  bool open_core(CpuId cpu, std::vector<Nanos> latencies);

  std::optional<PowerTracepoint> frequency_;
  std::optional<PowerTracepoint> idle_;
  std::vector<Core> cores_;
  std::vector<std::byte> copy_;
  bool sees_frequency_ = false;
  bool sees_idle_exits_ = false;
  bool was_full_ = false;
};

}  // namespace schedwhy
