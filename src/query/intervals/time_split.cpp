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
