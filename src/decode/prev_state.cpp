#include "decode/prev_state.hpp"

#include <bit>

namespace schedwhy {
namespace {

using Version = KernelVersion;
using enum SwitchReason;

// The states in the order of /proc's letters: R S D T t X Z P I.
SwitchReason by_ordinal(std::size_t ordinal) {
  constexpr std::array kReasons{preempted, sleep, block, stop, stop, exit, exit, stop, sleep};
  return ordinal < kReasons.size() ? kReasons[ordinal] : voluntary;
}

// Before Linux 4.14, prev_state is the task's own state word, in which several bits can be set.
SwitchReason by_raw_bits(unsigned state, unsigned preempt_mark) {
  constexpr unsigned kInterruptible = 1, kUninterruptible = 2, kStoppedOrTraced = 0xc, kDead = 0x70,
                     kParked = 0x200, kNoLoad = 0x400;
  if (state >= preempt_mark) return preempted;
  if ((state & kDead) != 0) return exit;
  if ((state & (kStoppedOrTraced | kParked)) != 0) return stop;
  if ((state & kUninterruptible) != 0) return (state & kNoLoad) != 0 ? sleep : block;
  if ((state & kInterruptible) != 0) return sleep;
  return state == 0 ? preempted : voluntary;
}

unsigned raw_preempt_mark(Version version) {
  if (version >= Version{4, 8}) return 0x1000;
  if (version >= Version{4, 2}) return 0x800;
  return version >= Version{3, 9} ? 0x400 : 0x200;
}

}  // namespace

PrevStates::PrevStates(std::string_view release) {
  const Version version = version_of_release(release);
  one_bit_too_high_ = (version >= Version{4, 14, 64} && version < Version{4, 14, 102}) ||
                      (version >= Version{4, 15} && version < Version{4, 19, 9});
  for (unsigned state = 0; state < reasons_.size(); ++state) {
    if (version < Version{4, 14}) {
      reasons_[state] = by_raw_bits(state, raw_preempt_mark(version));
    } else if (version < Version{4, 14, 64}) {
      reasons_[state] = by_ordinal(state);
    } else if (one_bit_too_high_) {
      reasons_[state] = state == 0 || state >= 0x100 ? voluntary : by_ordinal(std::bit_width(state) - 1);
    } else {
      reasons_[state] = state >= 0x100 ? preempted : by_ordinal(std::bit_width(state));
    }
  }
}

}  // namespace schedwhy
