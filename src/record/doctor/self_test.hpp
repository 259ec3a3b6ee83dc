#pragma once

#include <functional>

#include "query/doctor/checkup.hpp"
#include "query/doctor/self_test.hpp"

namespace schedwhy {

// Records a known workload with each source that works, and compares the trace with the kernel's counters.
// Each source takes a second and a half, and `on_source` is called before it.
SelfTest run_self_test(const Checkup& machine, const std::function<void(std::string_view source)>& on_source);

}  // namespace schedwhy
