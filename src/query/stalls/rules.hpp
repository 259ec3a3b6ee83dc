#pragma once

#include "analysis/jobs/job.hpp"
#include "analysis/waits/held_up.hpp"

namespace schedwhy {

// What counts as a stall, for every front end. docs/explain.md says the same in words.

// Below this, a wait is the normal cost of sharing a machine.
constexpr Nanos kShortestStall = 2 * kMillisecond;

// The kernel counts stolen time in steps of 10 ms, so one step proves little.
constexpr Nanos kShortestStolenStall = 20 * kMillisecond;

// Whether a wait is a stall by itself. `state` is that of its last interval. A live view may let the user
// choose another threshold.
inline bool is_stall(const ThreadInfo& thread, const ThreadState& state, Nanos length,
                     Nanos shortest = kShortestStall) {
  return length >= shortest && is_held_up(thread, state);
}

// Whether the miss of a job's deadline is a stall. `usual` is the response time of the loop's median job.
inline bool is_notable_miss(const Loop& loop, const Job& job, Nanos usual, bool deadline_given,
                            Nanos shortest = kShortestStall) {
  if (job.missed() != true) return false;
  if (loop.boundaries == Boundaries::inferred) return job.response() - usual >= shortest;
  // Unless the user gave one, the deadline is the period. A loop that never rests takes about its period, and
  // so passes it by a little in every other job.
  const bool has_slack = 5 * usual <= 4 * job.deadline;
  return deadline_given || has_slack || job.response() - job.deadline >= shortest;
}

// Whether a job is a stall because it took half as long again as the median one.
inline bool is_slow_job(const Job& job, Nanos usual, Nanos shortest = kShortestStall) {
  const Nanos excess = job.response() - usual;
  return excess >= shortest && excess >= usual / 2;
}

// A thread that the user did not ask about may well sleep whenever it has nothing to do. So its inferred job
// is a stall only if waits for a core make up half of the excess.
inline bool may_be_idle_bystander(const Loop& loop, const Job& job, Nanos usual) {
  return loop.boundaries == Boundaries::inferred && 2 * job.times.in(State::queued) < job.response() - usual;
}

// Inferred boundaries are a guess, so a wait that makes up half of the excess is shown instead of the job.
inline bool wait_stands_for_job(const Loop& loop, const Job& job, Nanos usual, Nanos wait) {
  return loop.boundaries == Boundaries::inferred && 2 * wait >= job.response() - usual;
}

}  // namespace schedwhy
