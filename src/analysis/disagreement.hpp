#pragma once

#include "analysis/summary.hpp"

namespace schedwhy {

// Holds our figures against the kernel's own counters, where the trace has those.
std::optional<Finding> find_disagreement(const Summary& summary);

}  // namespace schedwhy
