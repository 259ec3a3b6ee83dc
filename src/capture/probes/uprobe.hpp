#pragma once

#include "capture/probes/probe_events.hpp"
#include "capture/probes/sites.hpp"

namespace schedwhy {

// Probes the site in every process. It cannot be bound to a target and inherited: the kernel would read our
// path anew from the target's memory at each fork, and fail the fork. An error is a clause that says why not.
Result<> open_uprobe(const ProbeSite& site, std::uint32_t number, const std::vector<std::uint32_t>& own_pids,
                     ProbeEvents& events);

}  // namespace schedwhy
