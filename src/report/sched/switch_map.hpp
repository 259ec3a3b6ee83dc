#pragma once

#include "query/sched/sched_events.hpp"
#include "render/output.hpp"

namespace schedwhy {

// The lines of `perf sched map`: one for each switch, with a column for each selected core. If it is
// `compact`, a core gets its column with its first switch.
Result<> write_switch_map(Output& out, const store::TraceFile& file, const Selection& selection,
                          bool compact);

}  // namespace schedwhy
