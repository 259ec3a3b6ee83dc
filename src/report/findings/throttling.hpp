#pragma once

#include <fmt/core.h>

#include "query/findings/throttling.hpp"
#include "report/findings/wording.hpp"
#include "report/mention.hpp"

namespace schedwhy {

inline FindingWording wording_of(const TraceOutline& trace, const Throttling& found) {
  const ThreadInfo& thread = trace.threads[found.victims.front().thread];
  const std::string limit = found.limit == ThrottleKind::deadline ? "its own SCHED_DEADLINE runtime"
                            : found.limit == ThrottleKind::real_time
                                ? "the limit on real-time threads"
                                : "the CPU quota on its cgroup, " + thread.cgroup;
  return {"Throttled",
          fmt::format("{} was throttled for {} in all, {} of its time, by {}.", mention(thread),
                      format_duration(found.throttled), percent_of(found.throttled, found.lifetime), limit)};
}

}  // namespace schedwhy
