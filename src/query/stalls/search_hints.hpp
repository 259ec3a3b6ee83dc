#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "query/summary.hpp"

namespace schedwhy {

// Whether the findings need a StallSearch, or the longest wait of each thread will do. Only a large trace
// goes without the search, and only if its totals show no interval that could be part of a worse stall.
bool needs_stall_search(const store::TraceFile& file, const Summary& summary, const JobOptions& jobs);

}  // namespace schedwhy
