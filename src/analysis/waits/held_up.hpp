#pragma once

#include "event/checkpoint.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// A thread that runs for longer between two waits for a lock has done more than try it again.
constexpr Nanos kLongestRetry = kMillisecond;

// Whether the thread sleeps on an object that nobody waits on for work, such as a lock.
inline bool sleeps_with_work(const TraceOutline& trace, const ThreadState& state) {
  return (state.state == State::sleeping || state.detail == Detail::off_core) && state.site != kNoSite &&
         is_never_idle(trace.site(state.site).object.kind);
}

// Whether a thread in this state has work that it cannot get on with. Some kernel threads idle in an
// uninterruptible wait, so only their waits for I/O count. A thread that yields may have nothing to do.
inline bool is_held_up_at_any_site(const ThreadState& state, bool is_kernel_thread) {
  if (state.state == State::queued) return !state.yielded();
  return state.state == State::blocked && (state.detail == Detail::iowait || !is_kernel_thread);
}

// The same, or it sleeps with work.
inline bool is_held_up(const TraceOutline& trace, ThreadId id, const ThreadState& state) {
  return is_held_up_at_any_site(state, state.state == State::blocked && trace.threads[id].kernel) ||
         sleeps_with_work(trace, state);
}

// Returns the whole wait whose last interval ends at `end`. Throttling splits one wait for a core into
// several intervals.
inline TimeRange whole_wait(const ThreadState& state, Nanos end) {
  return {state.state == State::queued ? state.wait_start() : state.since, end};
}

// Compares the priorities that the two threads had last. Returns false if either is not known.
inline bool is_more_urgent(const ThreadInfo& one, const ThreadInfo& other) {
  return other.priority.level != Priority::kUnknown && one.priority.level < other.priority.level;
}

// The limit that can throttle a thread of this priority.
inline ThrottleKind limit_on(Priority priority) {
  return priority.is_deadline()    ? ThrottleKind::deadline
         : priority.is_real_time() ? ThrottleKind::real_time
                                   : ThrottleKind::quota;
}

}  // namespace schedwhy
