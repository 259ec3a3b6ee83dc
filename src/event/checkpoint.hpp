#pragma once

#include <vector>

#include "event/event.hpp"

namespace schedwhy {

enum class State : std::uint8_t {
  absent,  // not born yet
  running,
  queued,
  sleeping,
  blocked,
  stopped,
  unknown,
  dead,
};
constexpr int kStates = static_cast<int>(State::dead) + 1;

// What is known of a state beyond its name. A running thread keeps that of the wait before.
enum class Detail : std::uint8_t {
  none,
  preempted,
  woken,
  created,
  throttled,
  iowait,
  // Why a state is unknown.
  no_evidence,
  lost_events,
  gap,        // the events contradict each other, so one is missing
  off_core,   // a wait whose end the source cannot see
  damaged,    // part of the file is unreadable
  unsettled,  // woken as it went to sleep, and nothing showed which of the two won
  hidden,     // it ran a program that the recorder may not watch
};
constexpr int kDetails = static_cast<int>(Detail::hidden) + 1;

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
  bool asleep() const { return state >= State::sleeping && state <= State::stopped; }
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
