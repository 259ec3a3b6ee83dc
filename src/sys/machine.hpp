#pragma once

#include <optional>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// One more than the highest number that a core can have, plugged in or not. Without /sys it is an upper
// bound.
Result<std::uint32_t> count_cpu_slots();
CpuSet online_cpus();
// The same, but empty where /sys does not say.
CpuSet listed_online_cpus();
// Those that are plugged in, online or not. Empty without /sys.
CpuSet present_cpus();
// As TraceInfo::capacities: empty unless the machine has big and little cores.
std::vector<std::uint32_t> cpu_capacities(const CpuSet& cpus);
// The cores that this thread may run on.
CpuSet usable_cpus();
std::size_t usable_cpu_count();

// Of all cores since boot, as far as the kernel counts them.
Nanos steal_and_interrupt_time();

// Since boot, in whole clock ticks. 0 for a core that is offline.
std::vector<Nanos> steal_by_core(std::size_t cpu_slots);
// The handlers of each IRQ that has any, such as "eth0".
std::vector<std::pair<std::uint32_t, std::string>> interrupt_names();

// What a time namespace adds to the kernel's monotonic clock, which stamps the events.
Nanos monotonic_clock_offset();
// The same for a pid. Nothing if the process is gone, or the kernel has no time namespaces.
std::optional<Nanos> monotonic_clock_offset_of(const std::string& process);

}  // namespace schedwhy
