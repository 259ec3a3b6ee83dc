#include "event/timer_interrupts.hpp"

#include <algorithm>
#include <array>

namespace schedwhy {

bool is_timer_interrupt(std::string_view name) {
  // Such as arch_timer, riscv-timer, "i.MX Timer Tick" and mct_tick0.
  constexpr std::array<std::string_view, 6> kParts{"timer", "Timer", "_tick", "clockevent", "clkevt", "hpet"};
  // The private and the global timer of the Cortex-A9.
  if (name == "twd" || name == "gt") return true;
  return std::ranges::any_of(
      kParts, [name](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace schedwhy
