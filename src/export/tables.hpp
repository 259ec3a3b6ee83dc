#pragma once

#include "export/formats.hpp"
#include "table/table.hpp"

// The tables of `sql`, and of the formats csv and sqlite. Each has the host in its first column.

namespace schedwhy::exports {

// Which rows are wanted. The filter only saves work, so a source may also give rows that do not match.
struct RowFilter {
  TimeRange times = {0, kEndOfTime};  // a wanted row overlaps or touches this range
  std::vector<std::uint8_t> threads;  // by id
};

// Produces a table. The constructor gives the sink the columns, and each call of `more` gives it some rows.
class RowSource {
 public:
  virtual ~RowSource() = default;
  // Returns false when no rows are left.
  virtual Result<bool> more() = 0;
};

struct TableKind {
  std::string_view name;
  bool is_long;  // it grows with the events, and a replay gives its rows a few at a time
  std::unique_ptr<RowSource> (*open)(const Request&, RowFilter, TableSink&);
  bool always_has_times = true;  // otherwise its time columns can be NULL
};

std::span<const TableKind> table_kinds();
std::vector<std::string_view> columns_of(const TableKind& table);
Result<> write_whole_table(const TableKind& table, const Request& request, TableSink& sink,
                           const std::function<bool()>& has_failed);

}  // namespace schedwhy::exports
