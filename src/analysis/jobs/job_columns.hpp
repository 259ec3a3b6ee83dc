#pragma once

#include "analysis/jobs/loop_report.hpp"
#include "event/trace_outline.hpp"
#include "table/table.hpp"

namespace schedwhy {

std::string_view name_of(Boundaries boundaries);

// They turn what the source cannot see into Unseen.
Columns<NumberedJob> job_columns(const TraceOutline& trace);
// Data alone.
Columns<LoopReport> loop_columns(const TraceOutline& trace);

}  // namespace schedwhy
