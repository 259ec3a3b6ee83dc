#pragma once

#include "analysis/explain/stall.hpp"
#include "analysis/summary.hpp"

namespace schedwhy {

// The gist of one wait's explanation.
Finding describe_wait(const TraceOutline& trace, const Wait& wait, const Stall& stall);
// The same for the slowest job of a loop that missed deadlines.
Finding describe_misses(const TraceOutline& trace, const LoopReport& report, const Stall& slowest);
// And for the longest stall outside a loop's jobs.
Finding describe_freeze(const TraceOutline& trace, const LoopStall& freeze, const Stall& stall);

}  // namespace schedwhy
