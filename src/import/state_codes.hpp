#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "event/event.hpp"

namespace schedwhy::imports {

// Works out what the values of prev_state mean in one file: from the kernel's release where the file has it,
// and from the values themselves, since vendors backport. docs/import.md has the rules.
class StateCodes {
 public:
  static constexpr std::uint32_t kCodes = 0x2000;
  static constexpr std::uint32_t kInvalid = kCodes - 1;  // This stands for any value that no kernel writes.

  static std::uint32_t of_number(std::uint64_t state) { return state < kCodes ? state : kInvalid; }
  // Converts the letters of a state, as the kernel prints them or as libtraceevent's plugin does. The
  // plugin's letters were out of date for years.
  std::uint32_t of_letters(std::string_view letters, bool by_plugin);

  void count(std::uint32_t code, bool of_idle) { ++(of_idle ? of_idle_ : of_threads_)[code]; }

  // Decides what the codes mean. Call this after the last `count`.
  void settle(std::string_view release);
  SwitchReason reason(std::uint32_t code) const { return reasons_[code]; }
  bool anyone_sleeps() const;
  // The idle task is always runnable, so if this is true the codes have been misread.
  bool idle_sleeps() const;
  void give_up() { reasons_.assign(kCodes, SwitchReason::voluntary); }

  std::optional<std::uint32_t> preempt_mark;  // This is set if the format of sched_switch gives it.
  bool by_lttng = false;

 private:
  bool seen(std::initializer_list<std::uint32_t> codes) const;
  std::uint32_t usual_for_idle() const;
  std::string_view likely_release() const;

  std::vector<std::int64_t> of_threads_ = std::vector<std::int64_t>(kCodes);
  std::vector<std::int64_t> of_idle_ = std::vector<std::int64_t>(kCodes);
  std::vector<SwitchReason> reasons_;
  bool kernel_letters_ = false;
  bool plugin_letters_ = false;
};

}  // namespace schedwhy::imports
