#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/jobs/loop_report.hpp"
#include "analysis/selection.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// The loops of the selected threads. They are learned from the whole trace; `keep.window` is the selection's.
Result<std::vector<LoopReport>> find_jobs(const store::TraceFile& file, const Selection& selection,
                                          const JobOptions& options, LoopReports::Keep keep,
                                          bool in_parallel = true);

// The loops that have a job of this number, each with that job alone. Marked loops hide inferred ones, unless
// the user `named` the threads. None is an error.
Result<std::vector<LoopReport>> find_numbered_job(const store::TraceFile& file, const Selection& selection,
                                                  const JobOptions& options, std::int64_t number, bool named);

}  // namespace schedwhy
