#pragma once

#include "base/result.hpp"
#include "event/counting.hpp"

namespace schedwhy {

// Looks up the events in a list like "cs,cycles:u,sched:*", and returns each once. An unknown name is an
// error with the code EINVAL.
Result<std::vector<CountedEvent>> find_events(const std::vector<std::string>& names);

// Returns the default events of `perf stat`, followed by our own.
std::vector<CountedEvent> default_events(bool whole_system);

// Lists the events with their aliases, except for tracepoints and raw events.
std::vector<std::string> list_events();

}  // namespace schedwhy
