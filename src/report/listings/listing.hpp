#pragma once

#include <functional>

#include "event/trace_outline.hpp"
#include "render/json.hpp"
#include "render/output_format.hpp"

namespace schedwhy {

// Sets up a table in the chosen format, and has `list` fill it. Each row is written at once, so a listing of
// any length takes no memory. In JSON the table is the array `key` of a document, to which `more` can add
// fields. Without a key, JSON has one object a line.
Result<> write_listing(Output& out, OutputFormat format, const TraceOutline& trace, TimeRange window,
                       std::string_view key, const std::function<Result<>(TableSink&)>& list,
                       const std::function<Result<>(JsonWriter&)>& more = {});

// A receiver of a query's rows that adds each to the table. It stops the query when nobody reads the output.
template <class Row>
std::function<bool(const Row&)> add_rows_to(Table<Row>& table, const Output& out) {
  return [&table, &out](const Row& row) {
    table.add(row);
    return !out.failed();
  };
}

}  // namespace schedwhy
