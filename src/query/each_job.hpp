#pragma once

#include "query/jobs.hpp"

namespace schedwhy {

// Gives every job of the selected threads in flat memory: loop by loop as `find_jobs` ranks them, and each
// loop's jobs in time order.
Result<> for_each_job(const store::TraceFile& file, const Selection& selection, const JobOptions& options,
                      const std::function<void(const Loop&, const NumberedJob&)>& take);

}  // namespace schedwhy
