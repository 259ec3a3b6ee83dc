#pragma once

#include "capture/probes/probe_events.hpp"
#include "capture/probes/sites.hpp"

namespace schedwhy {

// Probes the site in every process. The event cannot be bound to a target and inherited: at each fork the
// kernel would read our path again, from the target's memory, and the fork would fail. The message of an
// error is a clause, to be used inside a sentence.
Result<> open_uprobe(const ProbeSite& site, std::uint32_t number, const std::vector<std::uint32_t>& own_pids,
                     ProbeEvents& events);

}  // namespace schedwhy
