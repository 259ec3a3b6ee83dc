#pragma once

#include <vector>

#include "event/event.hpp"

namespace schedwhy {

// A time of 0 in `born` or `since` is "before the trace"; in the others it is "none".
struct ThreadState {
  Nanos born = 0;
  Nanos since = 0;
  Nanos released = 0;    // when the wait before this run began; while queued, when an earlier part of it did
  Nanos early_wake = 0;  // a wake-up that came while it was still runnable
  Waker waker;           // while queued and running: what ended its last sleep
  Waker early_waker;
  CpuId cpu = 0;  // where it runs or waits, or last ran
  Priority priority;
  State state = State::absent;
  Detail detail = Detail::none;
  WaitCall call = WaitCall::unknown;  // while asleep

  // While queued. Throttling splits one wait into several intervals.
  Nanos wait_start() const { return released != 0 ? released : since; }
  bool alive() const { return state != State::absent && state != State::dead; }
  bool asleep() const { return is_asleep(state); }
  bool operator==(const ThreadState&) const = default;
};

struct CoreState {
  Nanos since = 0;
  ThreadId holder = kUnswitched;
  bool losing = false;  // its events are being lost

  bool operator==(const CoreState&) const = default;
};

// All that is needed to follow the events after `time` without those before.
struct Checkpoint {
  struct Entry {
    ThreadId id = 0;
    ThreadState state;
  };

  Nanos time = 0;
  // Every living thread is listed. Otherwise: the runnable ones, and those that the next events mention.
  bool full = false;
  std::vector<CoreState> cores;
  std::vector<Entry> threads;
};

}  // namespace schedwhy
