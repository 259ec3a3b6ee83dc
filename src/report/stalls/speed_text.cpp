#include "report/stalls/speed_text.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"

namespace schedwhy {

std::string format_frequency(double megahertz) {
  if (megahertz <= 0) return "an unknown clock";
  return megahertz < 999.5 ? fmt::format("{:.0f} MHz", megahertz)
                           : fmt::format("{:.2f} GHz", megahertz / 1000);
}

std::string_view firmware_reason(FirmwareFlags flags) {
  if (!flags.for_voltage()) return "heat";
  return flags.for_heat() ? "low voltage and heat" : "low voltage";
}

std::string_view firmware_advice(bool for_voltage) {
  return for_voltage ? "Use a stronger power supply or a shorter cable, or power the USB devices apart."
                     : "Cool the board, with a heat sink or a fan.";
}

std::string_view slow_core_phrase(const SlowCore& core) {
  if (!core.is_little) return "a slow clock";
  return core.has_slow_clock ? "a little core with a slow clock" : "a little core";
}

std::string hardware_text(const SlowCore& core) {
  const RunSpeed& run = core.run;
  std::string text;
  if (core.is_little) {
    const double usual = core.typical ? core.typical->capacity() : 1;
    text +=
        fmt::format(" Core {} is a little core, with {:.0f}% of the capacity {}.", run.cpu,
                    100 * run.capacity() / usual, core.typical ? "that a typical job had" : "of a big one");
  }
  if (core.has_slow_clock) {
    text += fmt::format(" Core {} ran at {}, {}.", run.cpu, format_frequency(run.frequency()),
                        core.typical
                            ? "against " + format_frequency(core.typical->frequency()) + " for a typical job"
                            : "and can reach " + format_frequency(run.top_frequency()));
  }
  if (core.by_firmware)
    text += fmt::format(" The firmware was slowing the cores, because of {}.", firmware_reason(run.firmware));
  return text.empty() ? fmt::format("Core {} has a lower top clock than others.", run.cpu) : text.substr(1);
}

std::string hardware_text(const DeepIdle& idle) {
  const std::string text =
      fmt::format("Core {} had been in the deep idle state {}, which takes up to {} to leave.", idle.cpu,
                  idle.deepest.state, format_duration(idle.deepest.latency()));
  if (idle.wakeups == 1) return text;
  return fmt::format("{} {} came from such states, for up to {} in all.", text,
                     format_quantity(idle.wakeups, "wake-up"), format_duration(idle.latency));
}

}  // namespace schedwhy
