#include "event/interrupts.hpp"

#include <algorithm>
#include <array>

namespace schedwhy {

bool is_timer_interrupt(std::string_view name) {
  // These match names such as arch_timer, riscv-timer, "i.MX Timer Tick" and mct_tick0.
  constexpr std::array<std::string_view, 6> kParts{"timer", "Timer", "_tick", "clockevent", "clkevt", "hpet"};
  // These are the private and the global timer of the Cortex-A9.
  if (name == "twd" || name == "gt") return true;
  return std::ranges::any_of(
      kParts, [name](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

std::string_view interrupt_name(const TraceInfo& info, std::uint32_t irq) {
  const auto found = std::ranges::find(info.interrupts, irq, &InterruptName::number);
  return found == info.interrupts.end() ? std::string_view() : found->name;
}

}  // namespace schedwhy
