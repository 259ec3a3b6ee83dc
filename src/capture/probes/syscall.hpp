#pragma once

#include "capture/probes/probe_events.hpp"
#include "capture/probes/programs.hpp"

namespace schedwhy {

// Takes the name of a system call on the architecture that we were built for, or its number. An error
// suggests similar names.
Result<long> find_syscall(const std::string& name);

// Makes an event that hits at the entry of that system call. It refuses programs whose system calls have
// other numbers than ours.
Result<ProbeEvent> syscall_event(const std::string& name, std::uint32_t number, const Programs& programs);

Error explain_syscall_refusal(const std::string& name, const Error& cause);

}  // namespace schedwhy
