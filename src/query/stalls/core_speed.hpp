#pragma once

#include "query/stalls/stall.hpp"

// Whether a slow clock, a little core or a deep idle state made a stall long.

namespace schedwhy {

// The typical job, if its speed is needed to judge a stall that ran at `speed`.
std::optional<StallRequest> job_to_compare_speed(const StallRequest& request, const RunSpeed& speed);

// Takes the time that a slow core cost out of the stall's own work, and gives it the verdict if it was most
// of what went wrong. `typical` is the speed of the job above, where that is known.
void judge_core_speed(const RunSpeed& speed, const std::optional<RunSpeed>& typical, Stall& stall);

// Adds a condition if leaving idle can have taken a good part of the stall.
void judge_deep_idle(const DeepIdle& idle, Stall& stall);

}  // namespace schedwhy
