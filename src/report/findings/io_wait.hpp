#pragma once

#include <fmt/core.h>

#include "query/findings/io_wait.hpp"
#include "report/findings/wording.hpp"
#include "report/mention.hpp"

namespace schedwhy {

inline FindingWording wording_of(const TraceOutline& trace, const IoWait& found) {
  return {"Waiting for I/O",
          fmt::format("{} was blocked on I/O for {}, {} of its time.",
                      mention(trace.threads[found.victims.front().thread]), format_duration(found.blocked),
                      percent_of(found.blocked, found.lifetime))};
}

}  // namespace schedwhy
