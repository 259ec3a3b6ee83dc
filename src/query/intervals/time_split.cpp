#include "query/intervals/time_split.hpp"

#include "analysis/totals/counter_log.hpp"
#include "query/stalls/verdict.hpp"

namespace schedwhy {

Verdict TimeSplit::verdict() const {
  if (range.length() == 0) return Verdict::unknown;
  StateTimes times;
  times.in(State::running) = running.value_or(0);
  times.in(State::queued) = preempted.value_or(0) + wakeup_delay.value_or(0);
  times.in(State::sleeping) = waiting.value_or(0);
  times.in(State::unknown) = unknown();
  return VerdictTimes::from(times).longest();
}

TimeSplit IntervalSum::split(TimeRange range, bool sees_wakeups) const {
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

TimeSplit split_by_counters(TimeRange range, const KernelCounters& first, const KernelCounters& last) {
  const KernelCounters growth = CounterLog::growth(first, last);
  TimeSplit split{.range = range, .voluntary = growth.voluntary, .involuntary = growth.involuntary};
  // The counters are on another clock and are not read at one instant, so they can exceed the range.
  if (!growth.running_ns) return split;
  split.running = std::min(*growth.running_ns, range.length());
  if (!growth.queued_ns) return split;
  split.preempted = std::min(*growth.queued_ns, split.unknown());
  // If the thread never gave up its core, the rest went to interrupts or to a virtual machine's host.
  split.waiting = growth.voluntary == 0 ? 0 : split.unknown();
  return split;
}

}  // namespace schedwhy
