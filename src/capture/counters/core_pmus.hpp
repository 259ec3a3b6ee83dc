#pragma once

#include "event/counting.hpp"

namespace schedwhy {

// The performance monitoring unit of one kind of core.
struct CorePmu {
  std::uint32_t type = 0;
  CpuSet cpus;  // empty for all
};

// Returns no PMU if the machine has no hardware counters, and two or more if it has big and little cores.
// Returns nullopt if /sys cannot be read.
std::optional<std::vector<CorePmu>> find_core_pmus(
    const std::string& folder = "/sys/bus/event_source/devices");

// What perf_event_open is given for one counter.
struct CounterPart {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  int cpu = -1;

  bool operator==(const CounterPart&) const = default;
};

// Returns the ways to count an event on one core or, if `cpu` is -1, for a thread wherever it runs. Each way
// is a list of counters whose values add up. Use the first way that the kernel accepts.
std::vector<std::vector<CounterPart>> ways_to_count(const CountedEvent& event,
                                                    const std::vector<CorePmu>& pmus, int cpu);

}  // namespace schedwhy
