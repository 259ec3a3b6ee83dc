#pragma once

#include <functional>

#include "analysis/explain/stall.hpp"
#include "analysis/summary.hpp"

namespace schedwhy {

// Reads the trace again for one short stretch of one thread.
using Revisit = std::function<Result<Stall>(ThreadId, TimeRange, std::optional<JobContext>)>;

// The few things worth saying, most important first. A healthy program gets none.
Result<std::vector<Finding>> find_findings(const Summary& summary,
                                           const std::vector<LoopReport>& marked_loops,
                                           const Revisit& revisit);

}  // namespace schedwhy
