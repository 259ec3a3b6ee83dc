#pragma once

#include <deque>

#include "analysis/counter_log.hpp"
#include "state/observer.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

// The stall that an interval is, or is the last part of.
std::optional<FeedItem> stall_in(const TraceOutline& trace, StallLimit limit, ThreadId id,
                                 const ThreadState& state, Nanos end, bool ended);

// Passes what a tracker reports to whichever of its outlets are set.
class Spotter : public Observer {
 public:
  Spotter(const TraceOutline& trace, StallLimit limit) : trace_(&trace), limit_(limit) {}

  Picture* picture = nullptr;
  StallLog* stalls = nullptr;
  std::deque<Sample>* samples = nullptr;
  Nanos enough_at = kEndOfTime;

  Nanos longest_wait() const { return longest_wait_; }

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) const {
    if (picture != nullptr) picture->add_turn(cpu, holder, {start, end});
  }
  bool satisfied(Nanos time) const { return time >= enough_at; }

 private:
  const TraceOutline* trace_;
  StallLimit limit_;
  CounterLog counters_;
  Nanos longest_wait_ = 0;
};

}  // namespace schedwhy::tui
