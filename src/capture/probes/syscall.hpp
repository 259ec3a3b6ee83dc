#pragma once

#include "capture/probes/probe_events.hpp"
#include "capture/probes/programs.hpp"

namespace schedwhy {

// By its name on the architecture that we were built for, or by its number. An error suggests near names.
Result<long> find_syscall(const std::string& name);

// Hits at the entry of that system call. Refuses programs that number their calls in another way.
Result<ProbeEvent> syscall_event(const std::string& name, std::uint32_t number, const Programs& programs);

Error explain_syscall_refusal(const std::string& name, const Error& cause);

}  // namespace schedwhy
