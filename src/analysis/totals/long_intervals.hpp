#pragma once

#include "analysis/selection.hpp"
#include "analysis/waits/held_up.hpp"

namespace schedwhy {

// Keeps the longest intervals of each selected thread, among those that reach a given length. Any other
// interval costs one comparison, and partial results can be merged. So it can run in the parallel pass that
// takes the totals.
class LongIntervals {
 public:
  // A length is 0 where the thread had no such interval.
  struct Longest {
    ThreadId thread = 0;
    TimeRange queued = {};
    TimeRange blocked = {};
    CpuId queued_cpu = 0;  // the core that it waited for last
    Nanos run = 0;
    Nanos sleep_for_event = 0;  // a timer or a device ended it, or the source cannot tell
    Nanos sleep_for_peer = 0;   // a selected thread ended it, which was at least as urgent
    Nanos sleep_for_other_thread = 0;
  };

  LongIntervals(const TraceOutline& trace, const Selection& selection, Nanos shortest);

  // Call it only for selected threads.
  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if (end - whole_wait(was, end).start >= shortest_) [[unlikely]]
      add(id, was, end, cause);
  }
  void add_stolen_time(Nanos stolen) { most_stolen_ = std::max(most_stolen_, stolen); }
  void absorb(const LongIntervals& later);

  // The threads are in no particular order.
  const std::vector<Longest>& threads() const { return longest_; }
  // The most that a hypervisor took from one core between two samples.
  Nanos most_stolen() const { return most_stolen_; }

 private:
  void add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  Longest& entry_of(ThreadId id);

  const TraceOutline* trace_;
  const Selection* selection_;
  Nanos shortest_;
  std::vector<std::uint32_t> places_;  // by id: one more than its place in `longest_`, or 0
  std::vector<Longest> longest_;
  Nanos most_stolen_ = 0;
};

}  // namespace schedwhy
