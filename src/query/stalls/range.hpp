#pragma once

#include "query/jobs.hpp"
#include "query/stalls/stall.hpp"

namespace schedwhy {

// The job among `loop.jobs` whose release and end are exactly the range.
std::optional<JobContext> job_that_fills(TimeRange range, const LoopReport& loop);

// Explains a range of one thread's time. If the range is exactly one of its jobs, the verdict is about what
// took longer than in the typical job, as in `explain`. It starts no thread.
Result<Stall> explain_range(const store::TraceFile& file, ThreadId thread, TimeRange range,
                            const JobOptions& jobs = {});

}  // namespace schedwhy
