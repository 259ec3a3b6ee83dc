#pragma once

#include "event/checkpoint.hpp"

namespace schedwhy {

// What a Tracker reports. An analysis derives from this and hides the calls that it wants; they are
// bound at compile time, since there are several for each switch. No time is clipped to any window.
struct Observer {
  // Before the event takes effect.
  void on_event(const Event& /*event*/, const Batch& /*batch*/) {}

  // A thread was in `was.state` from `was.since` until `end`. Reported when the interval ends, since only
  // then is it certain. `cause` is the event that ended it, or null where the trace or the evidence did.
  void on_interval(ThreadId /*id*/, const ThreadState& /*was*/, Nanos /*end*/, const Event* /*cause*/) {}

  // `holder` is a thread, kIdle, kUnseen or kOffline.
  void on_core(CpuId /*cpu*/, ThreadId /*holder*/, Nanos /*start*/, Nanos /*end*/) {}

  // A thread joins (+1) or leaves (-1) a core's queue, as far as is known at that moment.
  void on_queue(CpuId /*cpu*/, ThreadId /*id*/, Nanos /*time*/, int /*change*/) {}

  // The event just reported contradicts the ones before, so one is missing.
  void on_gap(const Event& /*event*/) {}

  // Once for each thread, after its last interval.
  void on_lifetime(ThreadId /*id*/, Nanos /*born*/, Nanos /*end*/) {}

  // Asked between batches. True ends the replay early.
  bool satisfied(Nanos /*time*/) const { return false; }
};

}  // namespace schedwhy
