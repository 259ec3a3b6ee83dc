#pragma once

#include "event/counting.hpp"

namespace schedwhy {

// The performance monitoring unit of one kind of core.
struct CorePmu {
  std::uint32_t type = 0;
  CpuSet cpus;  // empty for all
};

// None where the machine has no hardware counters, and two or more where it has big and little cores.
// Nothing if /sys does not say.
std::optional<std::vector<CorePmu>> find_core_pmus(
    const std::string& folder = "/sys/bus/event_source/devices");

// What perf_event_open is given for one counter.
struct CounterPart {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  int cpu = -1;

  bool operator==(const CounterPart&) const = default;
};

// The ways to count an event on a core, or with -1 for a thread wherever it runs. Each is a list of counters
// that add up; the first that the kernel accepts is the one to use.
std::vector<std::vector<CounterPart>> ways_to_count(const CountedEvent& event,
                                                    const std::vector<CorePmu>& pmus, int cpu);

}  // namespace schedwhy
