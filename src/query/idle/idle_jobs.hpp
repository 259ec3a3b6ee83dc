#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "query/idle/idle_waits.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Tells a JobFinder where the jobs between idle waits begin and end.
class IdleJobs {
 public:
  // Judges the sleeps of the whole trace as `summarize` does, but without its totals. The file must outlive
  // it. `workers` is as for `summarize`.
  static Result<IdleJobs> read(const store::TraceFile& file, bool ignore_marks, std::size_t workers);

  const IdleWaits& waits() const { return waits_; }
  // It refers to this object.
  JobFinder::IdleRule rule() const;

 private:
  // How many of a thread's sleeps with a site were idle, and how many were not.
  struct Votes {
    std::int64_t idle = 0;
    std::int64_t other = 0;
  };

  SleepRole role_of(ThreadId id, const ThreadState& was, const Event* cause) const;
  std::optional<bool> is_idle_by_waker(ThreadId id, Waker waker) const;

  const TraceOutline* trace_ = nullptr;
  IdleWaits waits_;
  // These are for a trace in which only some sleeps have a site.
  std::map<std::tuple<ThreadId, WakerKind, std::uint32_t>, Votes> by_waker_;
  std::unordered_map<ThreadId, int> idle_wakers_;  // how many different ones ended a thread's idle waits
};

}  // namespace schedwhy
