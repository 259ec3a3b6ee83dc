#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// The ways in which some of `among` end on the ticks of a steady clock, while the others end at any time.
std::vector<Picks> find_grids(Sleeps sleeps, const Picks& among);

}  // namespace schedwhy
