#pragma once

#include <functional>

#include "analysis/summary.hpp"

namespace schedwhy {

// Reads the trace again for one short stretch, with another selection.
using Revisit = std::function<Result<Occupancy>(const Selection&)>;

// The few things worth saying, most important first. A healthy program gets none.
Result<std::vector<Finding>> find_findings(const Summary& summary, const Revisit& revisit);

}  // namespace schedwhy
