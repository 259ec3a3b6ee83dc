#pragma once

#include "capture/probes/probe_events.hpp"

namespace schedwhy {

// The breakpoint is removed at an exec, after which the address would mean something else.
ProbeEvent breakpoint_at(std::uint64_t address, bool thumb, std::uint32_t number);

// Tests `count` hardware breakpoints on a thread of our own. On Arm the kernel must single-step over each
// hit. Where the kernel or an emulator cannot, a thread either gets stuck at the breakpoint or never hits it
// again. The message of an error is a clause, to be used inside a sentence.
Result<> check_breakpoints(std::size_t count);

}  // namespace schedwhy
