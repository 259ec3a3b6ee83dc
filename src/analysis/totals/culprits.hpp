#pragma once

#include <string>
#include <vector>

#include "analysis/totals/occupancy.hpp"

namespace schedwhy {

// Threads of one name that held a core while others waited for it.
struct Culprit {
  ThreadId chief = 0;  // the one that held it longest, or kIdle or kUnseen
  std::size_t threads = 0;
  Nanos time = 0;
};

// Both functions return the longest time first.
std::vector<Culprit> group_by_name(const TraceOutline& trace, std::vector<Culprit> threads);
std::vector<Culprit> rank_culprits(const TraceOutline& trace, const Occupancy& occupancy);

}  // namespace schedwhy
