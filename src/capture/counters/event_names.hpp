#pragma once

#include "base/result.hpp"
#include "event/counting.hpp"

namespace schedwhy {

// The events of lists like "cs,cycles:u,sched:*", each once. A mistake in a name has the code EINVAL.
Result<std::vector<CountedEvent>> find_events(const std::vector<std::string>& names);

// perf's, and then our own.
std::vector<CountedEvent> default_events(bool whole_system);

// All but tracepoints and raw events, each with its aliases.
std::vector<std::string> list_events();

}  // namespace schedwhy
