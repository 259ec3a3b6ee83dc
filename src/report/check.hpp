#pragma once

#include "query/check.hpp"
#include "render/output.hpp"

namespace schedwhy {

// A line for each limit, and then the stalls behind them.
void write_check_text(Output& out, const TraceOutline& trace, std::span<const LimitResult> results);
// `passed` is the outcome of the whole check, which also fails if the recorded command does.
void write_check_json(Output& out, const TraceOutline& trace, TimeRange window,
                      std::span<const LimitResult> results, bool passed);
void write_check_csv(Output& out, const TraceOutline& trace, std::span<const LimitResult> results);

}  // namespace schedwhy
