#pragma once

#include "analysis/explain/cause_table.hpp"

namespace schedwhy {

// One sentence. All else in `cause` must be filled in.
std::string describe_cause(const TraceOutline& trace, ThreadId stalled, const Cause& cause,
                           const CauseTable::Sum& sum);

// What to try against it. Empty if there is nothing to say.
std::string advise_on(const TraceOutline& trace, ThreadId stalled, const Cause& cause,
                      const CauseTable::Sum& sum);

}  // namespace schedwhy
