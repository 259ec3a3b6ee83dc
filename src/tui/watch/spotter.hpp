#pragma once

#include <deque>

#include "analysis/jobs/job_finder.hpp"
#include "analysis/totals/counter_log.hpp"
#include "tui/watch/loop_log.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

// The stall that an interval is, or is the last part of.
std::optional<FeedItem> stall_in(const TraceOutline& trace, StallLimit limit, ThreadId id,
                                 const ThreadState& state, Nanos end, bool ended);

// Passes what a tracker reports to whichever of its outlets are set.
class Spotter : public Observer {
 public:
  Spotter(const TraceOutline& trace, StallLimit limit) : trace_(&trace), limit_(limit) {}

  Spotter(const Spotter&) = delete;

  Picture* picture = nullptr;
  std::deque<Sample>* samples = nullptr;
  Nanos enough_at = kEndOfTime;

  void keep_logs(StallLog& stalls, LoopLog& loops);
  // For a live capture, after each batch. With many threads, inferred iterations come late unless `at_once`.
  void catch_up(const std::vector<ThreadState>& threads, bool at_once);
  Nanos longest_wait() const { return longest_wait_; }

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) const {
    if (picture != nullptr) picture->add_core_interval(cpu, holder, {start, end});
  }
  void on_lifetime(ThreadId id, Nanos born, Nanos end) {
    if (finder_) finder_->on_lifetime(id, born, end);
  }
  bool satisfied(Nanos time) const { return time >= enough_at; }

 private:
  void on_jobs(const Loop& loop, std::span<const Job> jobs);

  const TraceOutline* trace_;
  StallLimit limit_;
  StallLog* stalls_ = nullptr;
  LoopLog* loops_ = nullptr;
  std::optional<JobFinder> finder_;
  CounterLog counters_;
  Nanos longest_wait_ = 0;
};

}  // namespace schedwhy::tui
