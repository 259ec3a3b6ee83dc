#pragma once

#include <utility>

#include "analysis/jobs/job.hpp"
#include "query/intervals/interval.hpp"
#include "query/stalls/stall.hpp"

// A frame asks for a split each time that it ends, so nothing here allocates memory.

namespace schedwhy {

// Where one thread's wall time went. The parts that are known add up to the range.
struct TimeSplit {
  // What the figures rest on, which decides where the delay after a wake-up is counted.
  enum class Basis : std::uint8_t {
    counters,  // in `preempted`
    switches,  // in `waiting`
    wakeups,   // in `wakeup_delay`
  };

  Nanos unknown() const {
    return range.length() - running.value_or(0) - preempted.value_or(0) - waiting.value_or(0) -
           wakeup_delay.value_or(0);
  }
  Verdict verdict() const;

  Basis basis = Basis::counters;
  TimeRange range = {};
  std::optional<Nanos> running = {};
  std::optional<Nanos> preempted = {};
  std::optional<Nanos> waiting = {};
  std::optional<Nanos> wakeup_delay = {};
  // The counts leave out the unknown time.
  std::optional<std::int64_t> voluntary = {};
  std::optional<std::int64_t> involuntary = {};
  std::optional<std::int64_t> migrations = {};
  std::optional<std::int64_t> lost_events = 0;
};

// Sums one thread's intervals, which must come in order. The time that they leave out is unknown.
class IntervalSum {
 public:
  void add(const DescribedInterval& interval) {
    const IntervalKind kind = interval.kind;
    const bool running = kind.state == State::running;
    const bool left_core = std::exchange(was_running_, running) && !running;
    const std::optional<CpuId> cpu_before =
        std::exchange(last_cpu_, kind.is_unknown() ? std::nullopt : interval.from_cpu);
    has_loss_ = has_loss_ || kind.is_lost();
    if (kind.is_unknown()) return;
    // A thread that gave up its core was asleep, as far as such a source can tell.
    times_.in(kind.is_off_core() ? State::sleeping : kind.state) += interval.range.length();
    if (kind.is_wakeup_delay()) wakeup_delay_ += interval.range.length();
    if (running && cpu_before && cpu_before != interval.from_cpu) ++migrations_;
    if (left_core) ++(kind.state == State::queued && !kind.is_wakeup_delay() ? involuntary_ : voluntary_);
  }

  // If some events were lost, their number is unknown.
  TimeSplit split(TimeRange range, bool sees_wakeups) const {
    const Nanos asleep = times_.in(State::sleeping) + times_.in(State::blocked) + times_.in(State::stopped);
    return {.basis = sees_wakeups ? TimeSplit::Basis::wakeups : TimeSplit::Basis::switches,
            .range = range,
            .running = times_.in(State::running),
            .preempted = times_.in(State::queued)-wakeup_delay_,
            .waiting = sees_wakeups ? asleep : asleep + wakeup_delay_,
            .wakeup_delay = sees_wakeups ? std::optional(wakeup_delay_) : std::nullopt,
            .voluntary = voluntary_,
            .involuntary = involuntary_,
            .migrations = migrations_,
            .lost_events = has_loss_ ? std::nullopt : std::optional<std::int64_t>(0)};
  }

 private:
  StateTimes times_;
  Nanos wakeup_delay_ = 0;  // part of the queued time
  std::int64_t voluntary_ = 0;
  std::int64_t involuntary_ = 0;
  std::int64_t migrations_ = 0;
  std::optional<CpuId> last_cpu_;
  bool was_running_ = false;
  bool has_loss_ = false;
};

// Splits the time between two readings of the kernel's counters for one thread.
TimeSplit split_by_counters(TimeRange range, const KernelCounters& first, const KernelCounters& last);

}  // namespace schedwhy
