#pragma once

#include <array>
#include <string_view>

namespace schedwhy {

using KernelVersion = std::array<int, 3>;
// Of a release like "6.1.0-18-amd64". Anything else stands for a current kernel.
KernelVersion version_of_release(std::string_view release);

}  // namespace schedwhy
