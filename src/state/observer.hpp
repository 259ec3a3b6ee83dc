#pragma once

#include "event/checkpoint.hpp"

namespace schedwhy {

// The calls that a Tracker makes. An analysis derives from this, and declares again the ones that it wants.
// They are not virtual, because each switch makes several of them. No time is clipped to a window.
struct Observer {
  // Is called before the event takes effect.
  void on_event(const Event& /*event*/, const Batch& /*batch*/) {}

  // A thread was in `was.state` from `was.since` until `end`. An interval is reported when it ends, since
  // only then is its state certain. `cause` is the event that ended it, or null if the trace or its evidence
  // ended.
  void on_interval(ThreadId /*id*/, const ThreadState& /*was*/, Nanos /*end*/, const Event* /*cause*/) {}

  // A core had one holder from `start` until `end`. That is a thread, kIdle, kUnseen or kOffline.
  void on_core(CpuId /*cpu*/, ThreadId /*holder*/, Nanos /*start*/, Nanos /*end*/) {}

  // A thread joins (+1) or leaves (-1) a core's queue, as far as is known at that moment.
  void on_queue(CpuId /*cpu*/, ThreadId /*id*/, Nanos /*time*/, int /*change*/) {}

  // The event just reported contradicts the ones before, so one is missing.
  void on_gap(const Event& /*event*/) {}

  // Is called once for each thread, after its last interval.
  void on_lifetime(ThreadId /*id*/, Nanos /*born*/, Nanos /*end*/) {}

  // Is called at the start of each chunk of a file.
  void on_checkpoint(const Checkpoint& /*checkpoint*/) {}

  // Is called between batches. Returning true ends the replay early.
  bool satisfied(Nanos /*time*/) const { return false; }
};

}  // namespace schedwhy
