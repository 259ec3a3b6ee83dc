#pragma once

#include <cstdint>

namespace schedwhy {

enum class State : std::uint8_t {
  absent,  // The thread has not been created yet.
  running,
  queued,
  sleeping,
  blocked,
  stopped,
  unknown,
  dead,
};
constexpr int kStates = static_cast<int>(State::dead) + 1;

// Whether the thread is on a core or in a core's queue. Only then does it have a core.
constexpr bool is_runnable(State state) { return state == State::running || state == State::queued; }

// Whether the thread needs a wake-up before it can run again.
constexpr bool is_asleep(State state) {
  return state == State::sleeping || state == State::blocked || state == State::stopped;
}

// What is known of a state beyond its name. A running thread keeps the detail of its last wait for a core.
enum class Detail : std::uint8_t {
  none,
  // These say why a thread is queued.
  preempted,
  woken,
  created,
  throttled,
  // This says that a blocked thread waits for I/O.
  iowait,
  // These say why a state is unknown.
  no_evidence,
  lost_events,
  gap,        // The events contradict each other, so one is missing.
  off_core,   // The thread waits, and the source cannot see when that wait ends.
  damaged,    // Part of the file is unreadable.
  unsettled,  // The thread was woken as it went to sleep, and no event showed whether it slept.
  hidden,     // The thread ran a program that the recorder may not watch.
};
constexpr int kDetails = static_cast<int>(Detail::hidden) + 1;

constexpr bool is_queue_reason(Detail detail) {
  using enum Detail;
  return detail == preempted || detail == woken || detail == created || detail == throttled;
}

}  // namespace schedwhy
