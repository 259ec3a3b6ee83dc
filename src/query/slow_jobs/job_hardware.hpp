#pragma once

#include "analysis/jobs/loop_report.hpp"
#include "analysis/stalls/conditions.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// What `explain` finds of a slow core or a deep idle state in the loop's slowest job.
Result<std::vector<Condition>> hardware_of_slowest_job(const store::TraceFile& file, const LoopReport& loop);

}  // namespace schedwhy
