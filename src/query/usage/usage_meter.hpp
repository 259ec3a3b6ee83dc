#pragma once

#include <functional>
#include <memory>

#include "query/usage/usage.hpp"
#include "state/tracker.hpp"

namespace schedwhy {

// Takes the totals of one process's threads in a running capture, window after window. Unlike a Tally, it
// need not know the threads in advance, and its memory does not grow with those that have ended.
class UsageMeter : public Observer {
 public:
  using TakeWindow =
      std::function<void(TimeRange window, const UsageRow& process, std::span<const UsageRow> threads)>;

  UsageMeter(const TraceInfo& info, std::uint32_t pid, std::size_t most_ended_rows);
  UsageMeter(const UsageMeter&) = delete;

  void add(const Batch& batch);
  void set_end(Nanos end) { window_.end = end; }
  // Ends the window at `end`, which all events so far must be before, and begins the next one. The rows last
  // as long as the call of `take`.
  void end_window(Nanos end, const TakeWindow& take);

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  struct Thread {
    ThreadInfo info;
    Totals totals;
    KernelCounters counters;  // the latest
    UsageFlags flags;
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
  ThreadInfo leader_;                             // the thread that names the process
};

}  // namespace schedwhy
