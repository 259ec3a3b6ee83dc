#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// Finds subsets of `among` whose wake-ups fall on the ticks of a steady clock. The other sleeps may end at
// any time. There is one subset for each clock that fits.
std::vector<SleepIndices> find_clock_ticks(Sleeps sleeps, const SleepIndices& among);

}  // namespace schedwhy
