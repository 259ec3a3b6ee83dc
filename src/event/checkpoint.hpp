#pragma once

#include <vector>

#include "event/event.hpp"

namespace schedwhy {

// In `born` and `since`, a time of 0 means "before the trace began". In the other fields it means "none".
struct ThreadState {
  Nanos born = 0;
  Nanos since = 0;
  // For a running thread, when its last wait for a core began. For a queued thread whose wait was split by
  // throttling, when the first part began. Otherwise 0.
  Nanos released = 0;
  Nanos early_wake = 0;  // The time of a wake-up that came while it was still runnable.
  Waker waker;           // What ended its last sleep. Valid while it is runnable.
  Waker early_waker;
  // These two, `call` and `site_inferred` describe its wait. They are valid while `waits_at_site` holds.
  SiteId site = kNoSite;
  ThreadId holder = kIdle;  // See WaitSitePayload.
  CpuId cpu = 0;            // The core where it runs or waits, or where it last ran.
  Priority priority;
  State state = State::absent;
  Detail detail = Detail::none;
  WaitCall call = WaitCall::unknown;
  bool site_inferred = false;

  // When a queued thread began to wait. This can be before `since`, because throttling splits one wait into
  // several intervals.
  Nanos wait_start() const { return released != 0 ? released : since; }
  bool alive() const { return state != State::absent && state != State::dead; }
  bool asleep() const { return is_asleep(state); }
  // Whether it is queued because it gave up its core with sched_yield.
  bool yielded() const {
    return state == State::queued && detail == Detail::preempted && call == WaitCall::yield;
  }
  // Whether it is off its core by its own doing.
  bool waits_at_site() const {
    return asleep() || yielded() || (state == State::unknown && detail == Detail::off_core);
  }
  bool operator==(const ThreadState&) const = default;
};

struct CoreState {
  Nanos since = 0;
  ThreadId holder = kUnswitched;
  bool losing = false;      // The kernel is dropping this core's events.
  Megahertz frequency = 0;  // As the kernel last set it.

  bool operator==(const CoreState&) const = default;
};

// The state of the threads and cores at `time`. With it, a reader can start there and skip all earlier
// events.
struct Checkpoint {
  struct Entry {
    ThreadId id = 0;
    ThreadState state;
  };

  Nanos time = 0;
  // If set, every living thread is listed. If not, only the runnable threads are, and those that the chunk's
  // events mention.
  bool full = false;
  std::vector<CoreState> cores;
  std::vector<Entry> threads;
};

}  // namespace schedwhy
