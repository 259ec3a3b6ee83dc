#pragma once

#include "query/summary.hpp"
#include "table/table.hpp"

// The tables of `summary` and `cores`. They turn what the source cannot see into Unseen.

namespace schedwhy {

// Whether the table has the column ALL QUEUED. It makes up for a live source that sees only some of the
// waits.
inline bool shows_all_queued(const TraceInfo& info) {
  return info.sees.switches && !info.sees.wakeups && !info.imported;
}

Columns<SummaryRow> thread_columns(const Summary& summary);
Columns<SummaryRow> process_columns(const Summary& summary);
Columns<CoreRow> core_columns(const Summary& summary);
Columns<Histogram::Bar> histogram_columns(const Histogram& histogram);

// A load is in cores: 1.5 is one and a half cores busy throughout the window.
Value load_of(const Summary& summary, Nanos running);

}  // namespace schedwhy
