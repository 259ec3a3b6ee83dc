#include "query/trace_needs.hpp"

namespace schedwhy {

std::optional<TraceLack> find_trace_lack(const TraceInfo& info, TraceNeeds needs, const Filter& filter) {
  const bool needs_scheduler = needs == TraceNeeds::scheduling || needs == TraceNeeds::totals;
  const bool needs_cores =
      needs == TraceNeeds::scheduling || needs == TraceNeeds::events || !filter.cpus.empty();
  if (needs == TraceNeeds::switches && !info.sees.switches) return TraceLack::switches;
  if (needs_scheduler && info.imported && !info.sees.switches) return TraceLack::scheduler_events;
  if (needs_cores && info.sees.lacks_cores) return TraceLack::cores;
  return std::nullopt;
}

}  // namespace schedwhy
