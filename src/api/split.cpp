#include "api/split.hpp"

#include <unistd.h>

#include <array>

#include "api/boundary.hpp"

namespace schedwhy::api {

schedwhy_interval make_interval(IntervalKind kind, TimeRange range) {
  return {.size = sizeof(schedwhy_interval),
          .state = kind.state,
          .reason = kind.reason,
          .pid = SCHEDWHY_UNKNOWN,
          .tid = SCHEDWHY_UNKNOWN,
          .from_cpu = SCHEDWHY_UNKNOWN,
          .to_cpu = SCHEDWHY_UNKNOWN,
          .start_ns = range.start,
          .end_ns = range.end,
          .name = "",
          .by = nullptr,
          .waker = nullptr};
}

SplitSum::SplitSum(std::int16_t basis, TimeRange range) {
  split_.basis = basis;
  split_.start_ns = range.start;
  split_.end_ns = range.end;
  if (basis != SCHEDWHY_BASIS_WAKEUPS) split_.wakeup_delay_ns = SCHEDWHY_UNKNOWN;
}

void SplitSum::add(const schedwhy_interval& interval) {
  const Nanos length = interval.end_ns - interval.start_ns;
  const bool left_core = std::exchange(was_running_, interval.state == SCHEDWHY_STATE_RUNNING);
  if (interval.state == SCHEDWHY_STATE_UNKNOWN) {
    if (interval.reason == SCHEDWHY_REASON_LOST) split_.lost_events = SCHEDWHY_UNKNOWN;
    last_cpu_ = SCHEDWHY_UNKNOWN;
    return;
  }
  const bool woken = interval.reason == SCHEDWHY_REASON_WOKEN || interval.reason == SCHEDWHY_REASON_CREATED;
  if (interval.state == SCHEDWHY_STATE_RUNNING) {
    split_.running_ns += length;
    split_.migrations += last_cpu_ != SCHEDWHY_UNKNOWN && last_cpu_ != interval.from_cpu ? 1 : 0;
  } else if (interval.state == SCHEDWHY_STATE_QUEUED && !woken) {
    split_.preempted_ns += length;
    split_.involuntary += left_core ? 1 : 0;
  } else {
    const bool delayed = woken && split_.basis == SCHEDWHY_BASIS_WAKEUPS;
    (delayed ? split_.wakeup_delay_ns : split_.waiting_ns) += length;
    split_.voluntary += left_core ? 1 : 0;
  }
  last_cpu_ = interval.from_cpu;
}

schedwhy_split SplitSum::finish() {
  settle(split_);
  return split_;
}

void settle(schedwhy_split& split) {
  const auto known = [](Nanos part) { return std::max<Nanos>(part, 0); };
  const Nanos ready = known(split.preempted_ns) + known(split.wakeup_delay_ns);
  split.unknown_ns =
      split.end_ns - split.start_ns - known(split.running_ns) - ready - known(split.waiting_ns);
  static_assert(SCHEDWHY_VERDICT_UNKNOWN == 0 && SCHEDWHY_VERDICT_OWN_WORK == 1 &&
                SCHEDWHY_VERDICT_SCHEDULER == 2 && SCHEDWHY_VERDICT_WAITING == 3);
  const std::array by_verdict{split.unknown_ns, split.running_ns, ready, split.waiting_ns};
  split.verdict = static_cast<std::int16_t>(std::ranges::max_element(by_verdict) - by_verdict.begin());
}

std::uint32_t calling_tid() {
  thread_local std::uint64_t generation = 0;
  thread_local std::uint32_t tid = 0;
  if (const std::uint64_t now = process_generation(); std::exchange(generation, now) != now) tid = gettid();
  return tid;
}

}  // namespace schedwhy::api
