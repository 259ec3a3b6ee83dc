#pragma once

#include "query/stalls/stall.hpp"

// Whether a slow clock, a little core or a deep idle state made a stall long.

namespace schedwhy {

// Whether the run's clock was clearly lower than its own cores can have.
bool is_below_own_top(const RunSpeed& run);

// What a stall that ran at `speed` is held against: the typical job, and then the periods just before and
// after it. The list is empty if the stall's speed cannot explain anything.
std::vector<StallRequest> times_to_compare_speed(const TraceOutline& trace, const StallRequest& request,
                                                 const RunSpeed& speed);

// Takes the time that a slow core cost out of the stall's own work, and gives it the verdict if it was most
// of what went wrong. `others` has the speeds of the times above.
void judge_core_speed(const RunSpeed& speed, std::span<const RunSpeed> others, Stall& stall);

// Adds a condition if leaving idle can have taken a good part of the stall.
void judge_deep_idle(const DeepIdle& idle, Stall& stall);

}  // namespace schedwhy
