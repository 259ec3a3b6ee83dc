#pragma once

#include <functional>

#include "event/trace_outline.hpp"
#include "render/output.hpp"
#include "render/output_format.hpp"
#include "table/table.hpp"

namespace schedwhy {

// A query can name its columns anything, and a TableSink does not escape names, so this does.
using EscapeColumnName = std::function<std::string(std::string_view)>;

// Sets up the table for the result of an SQL query, and has `run` fill and end it.
Result<> write_sql_result(Output& out, OutputFormat format, const TraceOutline& trace, TimeRange window,
                          const std::function<Result<>(TableSink&, const EscapeColumnName&)>& run);

}  // namespace schedwhy
