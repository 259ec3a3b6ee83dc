#pragma once

#include "query/summary.hpp"
#include "table/table.hpp"

// The tables of `summary` and `cores`. They turn what the source cannot see into Unseen.

namespace schedwhy {

Columns<SummaryRow> thread_columns(const Summary& summary);
Columns<SummaryRow> process_columns(const Summary& summary);
Columns<CoreRow> core_columns(const Summary& summary);
Columns<Histogram::Bar> histogram_columns(const Histogram& histogram);

// In cores: 1.5 is one and a half cores busy throughout the window.
Value load_of(const Summary& summary, Nanos running);
// A sampled figure exists only if the kernel has that counter.
bool has_counter(const Summary& summary, const SummaryRow& row,
                 std::optional<std::int64_t> KernelCounters::*counter);
// The part of the row's running time that is in no sample of a thread, and so on no known core.
Nanos unsampled_time(const Summary& summary, const SummaryRow& row);
bool has_running_time(const Summary& summary, const SummaryRow& row);
Value migrations_of(const Summary& summary, const SummaryRow& row);

}  // namespace schedwhy
