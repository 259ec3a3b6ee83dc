#pragma once

#include <fmt/core.h>

#include "query/findings/unknown_time.hpp"
#include "report/findings/wording.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy {

inline FindingWording wording_of(const TraceOutline& trace, const UnknownTime<Detail::lost_events>& found) {
  const std::string where = found.first_loss ? fmt::format(", first on core {} at {}", found.first_loss->cpu,
                                                           moment_text(trace, found.first_loss->time))
                                             : "";
  return {"Lost events",
          fmt::format(
              "Events were lost{}. That leaves {} of the threads' time unknown, and the counts too low. {}.",
              where, percent_of(found.unknown, found.lifetime), advise_larger_buffer(trace.info))};
}

inline FindingWording wording_of(const TraceOutline& trace, const UnknownTime<Detail::hidden>& found) {
  return {"Hidden program",
          fmt::format("{} is a program that the recorder was not allowed to watch, such as a setuid one. Its "
                      "time is unknown, and whatever it started is missing. Record with sudo.",
                      mention(trace.threads[found.thread.value_or(kUnseen)]))};
}

inline FindingWording wording_of(const TraceOutline& /*trace*/, const UnknownTime<Detail::damaged>& found) {
  return {
      "Damaged file",
      fmt::format(
          "Part of the file is damaged. That leaves {} of the threads' time unknown, and the counts too low.",
          percent_of(found.unknown, found.lifetime))};
}

inline FindingWording wording_of(const TraceOutline& /*trace*/, const UnknownTime<Detail::gap>& found) {
  return {"Missing events", fmt::format("The kernel did not report some switches or wake-ups. That leaves {} "
                                        "of the threads' time unknown. timeline --states shows where.",
                                        percent_of(found.unknown, found.lifetime))};
}

}  // namespace schedwhy
