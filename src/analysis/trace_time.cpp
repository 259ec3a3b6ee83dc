#include "analysis/trace_time.hpp"

#include <fmt/core.h>

namespace schedwhy {
namespace {

TimeRange wall_range_of(const TraceOutline& trace) {
  const Nanos start = std::clamp<Nanos>(trace.info.wall_clock_start, 0, kEndOfTime);
  return {start, start + trace.range.length()};
}

}  // namespace

Result<TraceTime> parse_trace_time(std::string_view text) {
  if (WallTime::is_meant(text)) return TraceTime(TRY(WallTime::parse(text)));
  return TraceTime(TRY(parse_duration(text)));
}

Result<> require_wall_clock(const TraceOutline& trace, std::string_view option) {
  if (trace.info.wall_clock_start != 0) return Ok{};
  return Error{fmt::format(
      "{}: this file does not say at what time of day it was recorded. Count from its start, like 1.5s.",
      option)};
}

Result<TimeRange> locate_time(const TraceOutline& trace, std::string_view option, const TraceTime& time) {
  if (const Nanos* count = std::get_if<Nanos>(&time))
    return TimeRange{trace.range.start + *count, trace.range.start + *count};
  TRY(require_wall_clock(trace, option));
  const TimeRange wall = wall_range_of(trace);
  const Result<TimeRange> found = std::get<WallTime>(time).beside(wall);
  if (!found) return Error{fmt::format("{}: {}", option, found.error().message)};
  const Nanos shift = trace.range.start - wall.start;
  return TimeRange{found->start + shift, found->end + shift};
}

Error outside_of_trace(const TraceOutline& trace, std::string_view option, const TraceTime& time) {
  const WallTime* wall_time = std::get_if<WallTime>(&time);
  if (wall_time == nullptr) {
    return {fmt::format("{} is past the end of the trace, which lasts {}. Times count from its start.",
                        option, format_duration(trace.range.length()))};
  }
  const TimeRange wall = wall_range_of(trace);
  return {fmt::format(
      "{} {} is outside the trace, which lasts from {} to {}. If the log is in another time zone, add "
      "that, like +01:00 or UTC.",
      option, wall_time->text(), format_timestamp(wall.start), format_timestamp(wall.end))};
}

}  // namespace schedwhy
