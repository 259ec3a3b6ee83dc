#pragma once

#include "analysis/jobs/cutting.hpp"

namespace schedwhy {

// The time of a loop after its last job that ended.
struct LoopTail {
  TimeRange range;
  Nanos outside = 0;  // all of it but the wait for a release
  Nanos running = 0;
  Nanos queued = 0;
  bool released = false;  // the loop went on to its next wait, or to its next job
};

// Decides which of the time outside one loop's jobs is a stall. It is given the jobs in order, with their
// deadlines.
class LoopStallJudge {
 public:
  // The time between `job` and the one before it, or `origin` for the first.
  std::optional<LoopStall> before(const Job& job, Nanos origin);
  // For inferred jobs, which leave no time between them but their waits.
  void skip_to(const Job& job) { last_ = job; }

  LoopTail inferred_tail(const Loop& loop, const Ending& ending) const;
  std::optional<LoopStall> after_last(const LoopTail& tail, bool exited) const;

 private:
  std::optional<Job> last_;
  std::vector<Nanos> recent_;  // the time outside the last few jobs, as a ring
  std::size_t count_ = 0;
};

}  // namespace schedwhy
