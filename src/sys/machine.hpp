#pragma once

#include <optional>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// One more than the highest number that a core can have, plugged in or not. Without /sys it is an upper
// bound.
Result<std::uint32_t> count_cpu_slots();
CpuSet online_cpus();
// This is like `online_cpus`, but has no fallback: the set is empty if /sys cannot be read.
CpuSet listed_online_cpus();
// Returns the cores that are plugged in, online or not. The set is empty without /sys.
CpuSet present_cpus();
// Returns the values for TraceInfo::capacities. There are none unless the machine has big and little cores.
std::vector<std::uint32_t> cpu_capacities(const CpuSet& cpus);
// The cores that this thread may run on.
CpuSet usable_cpus();
std::size_t usable_cpu_count();

// Returns the total of all cores since boot, as far as the kernel counts it.
Nanos steal_and_interrupt_time();

// Returns the steal time since boot, with the precision of a clock tick. It is 0 for a core that is offline.
std::vector<Nanos> steal_by_core(std::size_t cpu_slots);
// Returns each IRQ that has handlers, with their names, such as "eth0".
std::vector<std::pair<std::uint32_t, std::string>> interrupt_names();

// What a time namespace adds to the kernel's monotonic clock, which stamps the events.
Nanos monotonic_clock_offset();
// Does the same for another process, given its pid. Returns nullopt if the process is gone, or if the kernel
// has no time namespaces.
std::optional<Nanos> monotonic_clock_offset_of(const std::string& process);

}  // namespace schedwhy
