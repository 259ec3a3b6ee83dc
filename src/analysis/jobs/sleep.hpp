#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/jobs/job.hpp"

namespace schedwhy {

// A point in a thread's life, with all its time up to then.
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

// An interruptible wait, or any voluntary one where the source cannot tell.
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
// Places in a list of sleeps, in order.
using Picks = std::vector<std::uint32_t>;

// Reorders the values, of which there must be one at least.
inline Nanos quantile(std::vector<Nanos>& values, int percent) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) * percent / 100);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// The middle of some times and the width of their middle half. A few stalls change neither.
struct Typical {
  Nanos median = 0;
  Nanos spread = 0;

  // Of `value(i)` for i below `count`. Looks at a bounded sample.
  template <class Value>
  static Typical of(std::size_t count, Value value) {
    constexpr std::size_t kSample = 128;
    const std::size_t step = count / kSample | 1;  // odd, or it would see one side of an alternation
    std::vector<Nanos> sample;
    sample.reserve(count / step + 1);
    for (std::size_t i = 0; i < count; i += step) sample.push_back(value(i));
    if (sample.empty()) return {};
    return {quantile(sample, 50), quantile(sample, 75) - quantile(sample, 25)};
  }
};

}  // namespace schedwhy
