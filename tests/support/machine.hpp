// Facts about the machine that decide whether a test can run. They are found without the product's code, so
// that a bug in the product fails a test and cannot skip it.
#pragma once

#include <chrono>
#include <string>

namespace schedwhy::test {

int allowed_core_count();
bool has_cpu_cgroup_mount();

// Whether this user may open a perf event on its own thread.
bool perf_events_work();
bool has_cycle_counter();
// Whether a hardware breakpoint counts each call of a function once.
bool breakpoints_work();

// How long a thread sleeps in one direct write of 32 MB to a file in this folder. It is 0 if that fails.
std::chrono::nanoseconds sleep_in_direct_write(const std::string& folder);

}  // namespace schedwhy::test
