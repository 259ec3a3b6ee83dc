#pragma once

#include "analysis/explain/stall.hpp"
#include "analysis/history.hpp"

namespace schedwhy {

class StallAnalysis;

// Gives each nanosecond of the thread's `range` a cause, and puts it into words. With `job`, the verdict is
// on what took longer than in a typical one. Samples of quotas and steal arrive up to kSampleDelay after the
// fact.
Stall explain_stretch(const TraceOutline& trace, const History& history, ThreadId thread, TimeRange range,
                      std::optional<JobContext> job = {});
// The words alone, for an analysis that is done.
Stall describe_stall(const TraceOutline& trace, const StallAnalysis& analysis, std::optional<JobContext> job);

constexpr Nanos kSampleDelay = 200 * kMillisecond;

// All of it as plain lines, for front ends without a layout of their own. Lines after the first are indented.
std::vector<std::string> stall_lines(const Stall& stall);
// Where the text of a cause starts. Only the lines of causes and conditions begin with three spaces.
constexpr std::size_t kCauseIndent = 13;

}  // namespace schedwhy
