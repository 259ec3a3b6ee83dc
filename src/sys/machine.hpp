#pragma once

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// One more than the highest number that a core can have, plugged in or not. Without /sys it is an upper
// bound.
Result<std::uint32_t> count_cpu_slots();
CpuSet online_cpus();
// Those that are plugged in, online or not. Empty without /sys.
CpuSet present_cpus();
// How many cores this process may run on.
std::size_t usable_cpu_count();

// What a time namespace adds to the kernel's monotonic clock, which stamps the events.
Nanos monotonic_clock_offset();

}  // namespace schedwhy
