#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "event/counting.hpp"

namespace schedwhy {

// The events of names like "cs", "cycles:u" and "sched:*", or the default events if there are no names.
// `per_core` says that the counters will be those of cores. A mistake in a name has the code EINVAL.
Result<std::vector<CountedEvent>> choose_events(const std::vector<std::string>& names, bool per_core);

// One line for each event with its aliases, and then one for each pattern that names further events.
std::vector<std::string> countable_event_names();

}  // namespace schedwhy
