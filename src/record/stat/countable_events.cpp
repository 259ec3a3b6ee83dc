#include "record/stat/countable_events.hpp"

#include "capture/counters/event_names.hpp"

namespace schedwhy {

Result<std::vector<CountedEvent>> choose_events(const std::vector<std::string>& names, bool per_core) {
  if (names.empty()) return default_events(per_core);
  return find_events(names);
}

std::vector<std::string> countable_event_names() {
  std::vector<std::string> names = list_events();
  names.emplace_back("rHEX, a raw hardware event, like r01c2");
  names.emplace_back("SYSTEM:NAME, a tracepoint, like sched:sched_switch or 'sched:*'");
  return names;
}

}  // namespace schedwhy
