#pragma once

#include "query/summary.hpp"
#include "table/table.hpp"

// The tables of `summary` and `cores`. They turn what the source cannot see into Unseen.

namespace schedwhy {

Columns<SummaryRow> thread_columns(const Summary& summary);
Columns<SummaryRow> process_columns(const Summary& summary);
Columns<CoreRow> core_columns(const Summary& summary);
Columns<Histogram::Bar> histogram_columns(const Histogram& histogram);

// A load is in cores: 1.5 is one and a half cores busy throughout the window.
Value load_of(const Summary& summary, Nanos running);

}  // namespace schedwhy
