#pragma once

#include <optional>

#include "event/checkpoint.hpp"

namespace schedwhy {

// A state, with what is known of it beyond its name.
struct IntervalKind {
  State state = State::unknown;
  Detail detail = Detail::no_evidence;

  // The thread gave up its core, and the source cannot see when it was woken.
  bool is_off_core() const { return state == State::unknown && detail == Detail::off_core; }
  bool is_unknown() const { return state == State::unknown && detail != Detail::off_core; }
  bool is_lost() const {
    return state == State::unknown &&
           (detail == Detail::lost_events || detail == Detail::gap || detail == Detail::damaged);
  }
  bool is_wakeup_delay() const {
    return state == State::queued && (detail == Detail::woken || detail == Detail::created);
  }
  bool has_waker() const { return is_asleep(state) || is_wakeup_delay(); }
  // A throttled thread would not have run on a free core either, so nobody kept it waiting.
  bool has_holder() const { return state == State::queued && detail != Detail::throttled; }
  bool operator==(const IntervalKind&) const = default;
};
constexpr IntervalKind kUnwatchedInterval{State::unknown, Detail::no_evidence};
constexpr IntervalKind kLostInterval{State::unknown, Detail::lost_events};

// A part of one thread's time in one state, cut to the range that was asked for.
struct DescribedInterval {
  IntervalKind kind;
  TimeRange range;
  std::optional<CpuId> from_cpu = {};  // the core that it runs on, or last ran on
  std::optional<CpuId> to_cpu = {};    // the core that it runs on, or got when the interval ended
  ThreadId holder = kUnseen;           // who had the core that it waited for the longest
  Waker waker = {};
};

}  // namespace schedwhy
