#pragma once

#include <functional>
#include <map>
#include <span>

#include "analysis/jobs/cutting.hpp"
#include "analysis/totals/histogram.hpp"

namespace schedwhy {

struct NumberedJob {
  std::int64_t number = 0;  // from 1, in the whole trace, whatever the window
  Job job;
};

// The figures of one thread's loop. The distributions hold only whole jobs.
struct LoopReport {
  Loop loop;
  std::int64_t count = 0;
  std::int64_t misses = 0;
  std::int64_t undecided = 0;  // may or may not have missed; without the parts of jobs at the two ends
  Nanos deadline = 0;          // the latest
  Histogram execution;
  Histogram response;
  Histogram latency;               // from release to start
  std::vector<NumberedJob> worst;  // longest first
  std::vector<NumberedJob> jobs;   // those that were asked for
  std::optional<Job> typical;      // of median response time

  // What the jobs leave out, and so could hide.
  std::int64_t pauses = 0;  // waits for a release of over two periods
  TimeRange longest_pause;
  std::int64_t stall_count = 0;   // before and between the jobs
  std::vector<LoopStall> stalls;  // the longest of those, longest first
  std::optional<LoopStall> tail;  // after the last job
  TimeRange span;                 // of the whole jobs
  Nanos ran_in_jobs = 0;
  Nanos ran_between = 0;
  Nanos ran_outside = 0;  // before and after the span, if the window reaches there

  // Of `stalls` and `tail`. Null if there is none.
  const LoopStall* longest_stall() const {
    if (tail && (stalls.empty() || tail->length > stalls.front().length)) return &*tail;
    return stalls.empty() ? nullptr : &stalls.front();
  }
  bool misses_the_work() const {
    constexpr Nanos kLoopOverhead =
        500 * kMicrosecond;  // what an interpreter's event loop runs between two jobs
    return ran_between > ran_in_jobs + count * kLoopOverhead;
  }
  bool covers_little() const {
    return loop.boundaries == Boundaries::inferred && 4 * ran_outside > ran_in_jobs;
  }
};

// Takes what a JobFinder finds.
class LoopReports {
 public:
  struct Keep {
    TimeRange window{0, kEndOfTime};  // jobs that overlap it count
    std::size_t worst = 5;            // at least 1
    bool all = false;
    std::function<void(ThreadId, const NumberedJob&)> on_job = {};  // is told each job that counts
    std::optional<std::int64_t> number = {};
    std::optional<Nanos> at = {};
  };

  explicit LoopReports(Keep keep) : keep_(std::move(keep)) {}
  void add(const Loop& loop, std::span<const Job> jobs);
  void add(const LoopStall& stall);
  void end(ThreadId thread, const Ending& ending);
  // Of other threads.
  void absorb(LoopReports&& other) { open_.merge(other.open_); }
  // Marked loops first, then those that missed a deadline, then by their work.
  std::vector<LoopReport> finish();

 private:
  struct Open {
    LoopReport report;
    std::vector<Job> sample;  // every `stride`th
    std::int64_t stride = 1;
    Nanos last_end = 0;  // these two of the job before
    Nanos ran_until_then = 0;
    // These are of all jobs, in the window or not.
    TimeRange span;
    Nanos ran_in_span = 0;
    std::int64_t pauses = 0;
    Nanos longest_pause = 0;
  };
  bool overlaps_window(TimeRange range) const {
    return range.end > keep_.window.start && range.start < keep_.window.end;
  }
  void add_time_before(Open& open, const Job& job) const;
  void add_to_worst(LoopReport& report, const NumberedJob& job) const;

  Keep keep_;
  std::map<ThreadId, Open> open_;
};

}  // namespace schedwhy
