#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/jobs/job.hpp"
#include "analysis/jobs/statistics.hpp"

namespace schedwhy {

// A point in a thread's life, with the time that it had spent in each state by then.
struct Moment {
  Nanos time = 0;
  StateTimes so_far;

  Nanos running() const { return so_far.in(State::running); }
  Moment after(State state, Nanos length) const {
    Moment later = *this;
    later.time += length;
    later.so_far.in(state) += length;
    return later;
  }
};

// An interruptible wait. If the source cannot tell the kinds of wait apart, it is any voluntary one.
struct Sleep {
  Moment begin;
  Nanos wake = 0;
  Nanos start = 0;  // when the thread next ran; 0 if it has not
  Waker waker;
  WaitCall call = WaitCall::unknown;
  bool wake_seen = true;  // otherwise `wake` is when it next ran

  Nanos length() const { return wake - begin.time; }
  Moment end() const { return begin.after(wake_seen ? State::sleeping : State::unknown, length()); }
};

using Sleeps = std::span<const Sleep>;
// Indices into a list of sleeps, in ascending order.
using SleepIndices = std::vector<std::uint32_t>;

}  // namespace schedwhy
