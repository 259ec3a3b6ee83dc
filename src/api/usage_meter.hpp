#pragma once

#include "api/usage.hpp"
#include "state/tracker.hpp"

namespace schedwhy::api {

// The totals of one process's threads, window after window. Unlike a Tally, it need not know the threads in
// advance, and its memory does not grow with those that have ended.
class UsageMeter : public Observer {
 public:
  UsageMeter(const TraceInfo& info, std::uint32_t pid, std::size_t most_ended_rows);
  UsageMeter(const UsageMeter&) = delete;

  void add(const Batch& batch);
  void set_end(Nanos end) { window_.end = end; }
  // Ends the window at the end of `info`, which all events so far are before, and begins the next.
  SummaryAnswer take(schedwhy_info info);

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  struct Thread {
    ThreadInfo info;
    Totals totals;
    KernelCounters counters;  // the latest
    std::uint32_t flags = 0;
  };

  Thread* find(ThreadId id) { return threads_[id].get(); }
  void on_note(const Event& event, const ThreadNote& note);
  void add_sample(Thread& thread, const Event& event, const KernelCounters& counters) const;
  void close_row(ThreadId id);
  void retire(ThreadId id);
  UsageRow row_of(const Thread& thread) const;

  std::uint32_t pid_;
  std::size_t most_ended_rows_;
  bool sampled_;
  TimeRange window_;
  Tracker<UsageMeter> tracker_;
  std::vector<std::unique_ptr<Thread>> threads_;  // by id; null for another process's
  std::vector<std::unique_ptr<Thread>> ended_;    // in this window
  std::unique_ptr<Thread> merged_;                // those that `ended_` has no room for
  ThreadInfo leader_;
  std::int64_t lost_before_ = 0;
};

}  // namespace schedwhy::api
