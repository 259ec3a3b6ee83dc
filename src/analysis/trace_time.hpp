#pragma once

#include <variant>

#include "base/wall_time.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// A time as the user gave it: counted from the start of a trace, or by the wall clock.
using TraceTime = std::variant<Nanos, WallTime>;

Result<TraceTime> parse_trace_time(std::string_view text);

// Returns the time on the trace's clock, which may lie outside the trace. A count gives an empty range, and a
// wall time all that it stands for. `option` is for the error.
Result<TimeRange> locate_time(const TraceOutline& trace, std::string_view option, const TraceTime& time);

// The error for a time that lies outside the trace.
Error outside_of_trace(const TraceOutline& trace, std::string_view option, const TraceTime& time);

// Fails for a file that does not say when it was recorded.
Result<> require_wall_clock(const TraceOutline& trace, std::string_view option);

}  // namespace schedwhy
