#pragma once

#include <fmt/core.h>

#include "query/findings/slow_clock.hpp"
#include "report/findings/wording.hpp"
#include "report/mention.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {

inline FindingWording wording_of(const TraceOutline& trace, const SlowClock& found) {
  std::string text = fmt::format(
      "The firmware slowed the cores because of {}, for {} of the time, from {} on.",
      firmware_reason(found.flags), percent_of(found.limited, found.window), moment_text(trace, found.since));
  if (found.lowest != 0 && found.lowest < found.top)
    text += fmt::format(" The clock fell from {} to {}.", format_frequency(found.top),
                        format_frequency(found.lowest));
  if (!found.victims.empty())
    text += fmt::format(" That cost {} about {} (inferred from the clocks).",
                        mention(trace.threads[found.victims.front().thread]),
                        format_duration(found.victims.front().duration));
  return {"Slow clock", fmt::format("{} {}", text, firmware_advice(found.flags.for_voltage()))};
}

}  // namespace schedwhy
