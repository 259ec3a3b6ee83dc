#include "import/state_codes.hpp"

#include <algorithm>

#include "decode/prev_state.hpp"

namespace schedwhy::imports {
namespace {

using enum SwitchReason;

// Each of these is a kernel release that uses one encoding of prev_state.
constexpr std::string_view kCurrent = "6.1";
constexpr std::string_view kOneBitTooHigh = "4.15";
constexpr std::string_view kOrdinal = "4.14";

// LTTng before 2.11 records the task's own word, whose bits moved in Linux 4.14.
SwitchReason by_newer_task_bits(std::uint32_t state) {
  if (state == 0 || state >= 0x1000) return preempted;
  if ((state & 0xb0) != 0) return exit;
  if ((state & 0x4c) != 0) return stop;
  if ((state & 2) != 0) return (state & 0x400) != 0 ? sleep : block;
  return (state & 1) != 0 ? sleep : voluntary;
}

}  // namespace

std::uint32_t StateCodes::of_letters(std::string_view letters, bool by_plugin) {
  (by_plugin ? plugin_letters_ : kernel_letters_) = true;
  if (letters.ends_with('+')) return 0x100;
  std::uint32_t code = 0;
  for (const char letter : letters) {
    constexpr std::string_view kBits = "SDTtXZPI";
    if (const std::size_t bit = kBits.find(letter); bit != std::string_view::npos) {
      code |= 1U << bit;
    } else if (letter == 'x') {
      code |= by_plugin ? 0x40 : 0x10;
    } else if (letter == 'W' && by_plugin) {
      code |= 0x80;
    } else if (letter == 'N') {
      return 0x80;
    } else if (letter != 'R' && letter != '|' && (code == 0 || (letter != 'K' && letter != 'W'))) {
      return letter == 'K' ? 4 : kInvalid;
    }
  }
  return letters.empty() ? kInvalid : code;
}

bool StateCodes::seen(std::initializer_list<std::uint32_t> codes) const {
  return std::ranges::any_of(codes,
                             [this](std::uint32_t code) { return of_threads_[code] + of_idle_[code] > 0; });
}

std::uint32_t StateCodes::usual_for_idle() const {
  return static_cast<std::uint32_t>(std::ranges::max_element(of_idle_) - of_idle_.begin());
}

std::string_view StateCodes::likely_release() const {
  const std::uint32_t mark = preempt_mark.value_or(0);
  if (seen({3, 5, 6, 7})) return kOrdinal;
  if (mark == 0x1000 || seen({0x1000, 0x1001, 0x1002})) return "4.8";
  if (mark == 0x800 || seen({0x800, 0x801, 0x802, 0x402})) return "4.2";
  if (mark == 0x400 || seen({0x400, 0x401})) return "3.9";
  if (mark == 0x200 || seen({0x200})) return "3.2";
  // In old kernels 0x40 marks a thread's last switch. In new ones it marks a parked thread, which is far
  // rarer.
  return seen({0x82, 0x84, 0x88}) || !seen({0x10, 0x20, 0x80, 0x100}) ? "3.9" : kCurrent;
}

void StateCodes::settle(std::string_view release) {
  const bool has_version = !release.empty() && release[0] >= '1' && release[0] <= '9';
  const bool is_old = version_of_release(release) < KernelVersion{4, 14};
  if (!has_version || plugin_letters_) release = likely_release();
  if (kernel_letters_ || (PrevStates(release).one_bit_too_high() && (by_lttng || seen({0}))))
    release = kCurrent;
  if (usual_for_idle() == 1 && !seen({0})) release = kOneBitTooHigh;
  const bool task_bits = by_lttng && has_version && !is_old && seen({0x102, 0x402, 0x1000});

  const PrevStates states(release);
  reasons_.resize(kCodes);
  for (std::uint32_t code = 0; code < kCodes; ++code)
    reasons_[code] = task_bits ? by_newer_task_bits(code) : states.reason(code);
  if (kernel_letters_ || plugin_letters_) reasons_[0x100] = states.one_bit_too_high() ? voluntary : preempted;
  reasons_[kInvalid] = voluntary;
}

bool StateCodes::anyone_sleeps() const {
  for (std::uint32_t code = 0; code < kCodes; ++code) {
    if (of_threads_[code] > 0 && reasons_[code] != preempted && reasons_[code] != exit) return true;
  }
  return false;
}

bool StateCodes::idle_sleeps() const {
  const std::uint32_t code = usual_for_idle();
  return of_idle_[code] > 0 && reasons_[code] != preempted && reasons_[code] != voluntary;
}

}  // namespace schedwhy::imports
