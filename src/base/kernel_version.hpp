#pragma once

#include <array>
#include <string_view>

namespace schedwhy {

using KernelVersion = std::array<int, 3>;
// Parses a release like "6.1.0-18-amd64". Any other text counts as a current kernel.
KernelVersion version_of_release(std::string_view release);

}  // namespace schedwhy
