#pragma once

#include "analysis/jobs/loop_report.hpp"
#include "event/trace_outline.hpp"
#include "table/table.hpp"

namespace schedwhy {

std::string_view name_of(Boundaries boundaries);

// Sentences about the longest of the report's `stalls`, and about its `tail`.
std::string describe_stalls(const TraceOutline& trace, const LoopReport& report);
std::string describe_tail(const TraceOutline& trace, const LoopStall& tail);

// What the jobs leave out, and so could hide: a sentence for each. With `pauses_matter`, those too.
std::vector<std::string> caveats_of(const TraceOutline& trace, const LoopReport& report, bool pauses_matter);

// They turn what the source cannot see into Unseen.
Columns<NumberedJob> job_columns(const TraceOutline& trace);
// Data alone.
Columns<LoopReport> loop_columns(const TraceOutline& trace);

}  // namespace schedwhy
