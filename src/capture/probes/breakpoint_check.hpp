#pragma once

#include "capture/probes/probe_events.hpp"

namespace schedwhy {

// It ends at an exec, after which the address would mean something else.
ProbeEvent breakpoint_at(std::uint64_t address, bool thumb, std::uint32_t number);

// Tries so many hardware breakpoints on a thread of our own. On Arm the kernel must step over each hit, and
// where it or an emulator cannot, a thread is either stuck there or never stopped again. An error is a
// clause.
Result<> check_breakpoints(std::size_t count);

}  // namespace schedwhy
