#pragma once

#include <array>
#include <string_view>

#include "base/kernel_version.hpp"
#include "event/event.hpp"

namespace schedwhy {

// What sched_switch's prev_state means. That changed several times, and the format file does not say.
class PrevStates {
 public:
  explicit PrevStates(std::string_view release = {});

  SwitchReason reason(std::uint64_t prev_state) const {
    return prev_state < reasons_.size() ? reasons_[prev_state] : SwitchReason::preempted;
  }

  // Linux 4.14.64 to 4.14.101 and 4.15 to 4.19.8 report each state one bit too high, and an idle kernel
  // thread like a preemption. Both come out as `voluntary`, so that the time after them is unknown.
  bool one_bit_too_high() const { return one_bit_too_high_; }

 private:
  // The table ends just below 0x1000, the highest bit that any kernel uses to mark a preemption.
  std::array<SwitchReason, 0x1000> reasons_{};
  bool one_bit_too_high_ = false;
};

}  // namespace schedwhy
