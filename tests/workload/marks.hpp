#pragma once

#include <array>
#include <map>
#include <string>

namespace workload {

using Workloads = std::map<std::string, void (*)(std::array<double, 2>)>;

// Programs that make markers, and those that do it wrongly.
Workloads marking_workloads();
Workloads mismarking_workloads();

// UID. Needs root, and a network namespace that it shares only with its parent, the recorder.
void pass_slow_files(std::array<double, 2> numbers);

}  // namespace workload
