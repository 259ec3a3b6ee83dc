#pragma once

#include <string_view>

#include "event/trace_info.hpp"

namespace schedwhy {

// The device that an IRQ belongs to, like "eth0". Empty if the trace does not say.
std::string_view interrupt_name(const TraceInfo& info, std::uint32_t irq);

// Whether an interrupt of this name is a core's timer. On x86 the timer has its own vector. On Arm and RISC-V
// it is an ordinary interrupt, and only the name tells it from a device's.
bool is_timer_interrupt(std::string_view name);

}  // namespace schedwhy
