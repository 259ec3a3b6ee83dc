#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/jobs/loop_report.hpp"
#include "analysis/selection.hpp"
#include "store/reader.hpp"

namespace schedwhy {

class IdleWaits;

// The loops of the selected threads, as far as `keep.scope` says. They are learned from the whole trace, but
// only the jobs in the selection's window count. `keep.window` is ignored.
Result<std::vector<LoopReport>> find_jobs(const store::TraceFile& file, const Selection& selection,
                                          const JobOptions& options, const LoopReports::Keep& keep,
                                          bool in_parallel = true);

// The loops that have a job of this number, each with that job alone. Marked loops hide inferred ones, and
// those hide jobs between idle waits, unless the user named the threads. None is an error.
Result<std::vector<LoopReport>> find_numbered_job(const store::TraceFile& file, const Selection& selection,
                                                  const JobOptions& options, std::int64_t number);

// The parts of `find_jobs`, for a caller that has more to do in the same passes. A loop cannot be cut up in
// time, so each worker reads the whole file and follows its share of the threads. Pools need `idle`.
std::size_t loop_workers(const store::TraceFile& file, const Selection& selection);
using LoopPass = std::function<Result<>(std::size_t worker, JobFinder& finder)>;
Result<std::vector<LoopReport>> follow_loops(const TraceOutline& trace, const Selection& selection,
                                             const JobOptions& options, LoopReports::Keep keep,
                                             std::size_t workers, const LoopPass& pass,
                                             const IdleWaits* idle = nullptr);

}  // namespace schedwhy
