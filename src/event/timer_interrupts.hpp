#pragma once

#include <string_view>

namespace schedwhy {

// Whether an interrupt of this name is a core's clock. On x86 that has a vector of its own. On Arm and RISC-V
// it is an ordinary interrupt, which only its name tells from a device's.
bool is_timer_interrupt(std::string_view name);

}  // namespace schedwhy
