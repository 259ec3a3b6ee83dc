#pragma once

#include <schedwhy/schedwhy.h>

#include "base/time.hpp"

namespace schedwhy::api {

// A state and its reason, in the numbers of the C interface.
struct IntervalKind {
  std::int32_t state = SCHEDWHY_STATE_UNKNOWN;
  std::int32_t reason = SCHEDWHY_REASON_NONE;

  bool operator==(const IntervalKind&) const = default;
};
constexpr IntervalKind kNoEvidence{SCHEDWHY_STATE_UNKNOWN, SCHEDWHY_REASON_NO_EVIDENCE};
constexpr IntervalKind kLost{SCHEDWHY_STATE_UNKNOWN, SCHEDWHY_REASON_LOST};

// All else is unknown.
schedwhy_interval make_interval(IntervalKind kind, TimeRange range);

// Sums one thread's intervals, which come in order. The time that they leave out is unknown.
class SplitSum {
 public:
  SplitSum(std::int16_t basis, TimeRange range);

  void add(const schedwhy_interval& interval);
  // Where events were lost, their number is unknown.
  schedwhy_split finish();

 private:
  schedwhy_split split_{};
  bool was_running_ = false;
  std::int32_t last_cpu_ = SCHEDWHY_UNKNOWN;
};

// Makes the unknown time of what the other parts leave, and gives the verdict.
void settle(schedwhy_split& split);

// Without a system call, after a thread's first time.
std::uint32_t calling_tid();

}  // namespace schedwhy::api
