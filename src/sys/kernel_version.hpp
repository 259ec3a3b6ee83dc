#pragma once

#include <utility>

namespace schedwhy {

// The running kernel's major and minor number, for the few things that cannot be probed.
std::pair<int, int> kernel_version();

}  // namespace schedwhy
