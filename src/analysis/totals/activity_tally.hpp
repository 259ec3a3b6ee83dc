#pragma once

#include <deque>

#include "analysis/totals/totals.hpp"
#include "event/counting.hpp"
#include "event/trace_outline.hpp"
#include "state/tracker.hpp"

namespace schedwhy {

// Sums what the targets of a running capture do, in periods that follow each other.
class ActivityTally : public Observer {
 public:
  // With no `start`, it counts from the first exec of a target, as perf's counters do.
  ActivityTally(const TraceInfo& info, std::optional<Nanos> start);
  ActivityTally(const ActivityTally&) = delete;

  void add(const Batch& batch);
  // A period ends at this time, which no batch has reached yet.
  void cut_at(Nanos time) { cuts_.push_back(time); }
  // The same for the last one, which is ready after `finish`.
  void end_at(Nanos time) { end_ = time; }
  void finish();
  // The oldest period, once all its events have come.
  std::optional<Activity> take();

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  struct Thread {
    Totals totals;        // of this period
    bool seen = false;    // in this period
    bool hidden = false;  // the kernel has taken its perf events away
    // The first and the last reading of the kernel's total of queued time.
    std::optional<Nanos> first_queued;
    std::optional<Nanos> last_queued;
    bool ended_unread = false;  // it exited without a reading, so the last one is too early
  };

  // Null unless it is a target.
  Thread* thread_of(ThreadId id);
  void on_rare_event(const Event& event, const Batch& batch);
  void cut_until(Nanos time);
  void close_period(Nanos end, bool is_whole_run);
  void add_caveats(Activity& activity, bool is_whole_run, bool has_all_totals, Nanos time_in_gaps) const;

  TraceOutline outline_;
  Tracker<ActivityTally> tracker_;
  std::vector<Thread> threads_;  // by id
  Nanos start_;
  Nanos end_ = kEndOfTime;
  std::deque<Nanos> cuts_;
  std::deque<Activity> ready_;
  std::uint32_t command_ = 0;
  bool was_cut_ = false;
  bool lost_ = false;
};

}  // namespace schedwhy
