#include "export/indexed_rows.hpp"

#include <fmt/format.h>

#include "store/scratch_file.hpp"

namespace schedwhy::exports {
namespace {

using Constraint = Scan::Constraint;

// The lower and upper bound that an index is built for. Their values come from another table's rows. Either
// can be null.
struct Bounds {
  const Constraint* lower = nullptr;
  const Constraint* upper = nullptr;

  // Whether the bounds are on different columns, as in the overlap test "start_ns <= t AND end_ns > t".
  bool span_two_columns() const {
    return lower != nullptr && upper != nullptr && lower->column != upper->column;
  }
  std::string_view column() const {
    return upper != nullptr ? upper->column : lower != nullptr ? lower->column : "";
  }
};

// Chooses the bounds to index. It prefers two bounds on one column, then bounds on two numeric columns, then
// a single bound.
Bounds bounds_of(const Scan& scan) {
  Bounds best;
  for (const Constraint& one : scan.constraints) {
    if (!one.varies || !one.is_bound()) continue;
    if (best.column().empty()) (one.is_lower_bound() ? best.lower : best.upper) = &one;
    for (const Constraint& other : scan.constraints) {
      if (!other.varies || !one.is_lower_bound() || !other.is_upper_bound()) continue;
      if (one.column == other.column) return {&one, &other};
      if (!best.span_two_columns() && type_of(one.column) == "INTEGER" && type_of(other.column) == "INTEGER")
        best = {&one, &other};
    }
  }
  return best;
}

// Whether a bound on one time column also holds for `column`. A row that ends before a time also starts
// before it, and one that starts after a time also ends after it.
bool also_bounds(const Constraint* bound, std::string_view column) {
  if (bound == nullptr) return false;
  return bound->is_upper_bound() ? bound->column == "end_ns" && column == "start_ns"
                                 : bound->column == "start_ns" && column == "end_ns";
}

std::vector<std::string> order_terms(const Scan& scan) {
  std::vector<std::string> terms;
  for (const auto& [column, descending] : scan.order)
    terms.push_back(fmt::format("{}{}", column, descending ? " DESC" : ""));
  return terms;
}

std::string select(const Scan& scan, std::string_view source) {
  return fmt::format("SELECT {}, copy.rowid FROM {}{}{}", fmt::join(scan.columns, ", "), source,
                     scan.order.empty() ? "" : " ORDER BY ", fmt::join(order_terms(scan), ", "));
}

// Returns SQL for the number of digits in a row's duration, which groups rows of about one length.
std::string length_class(std::string_view low, std::string_view high) {
  return fmt::format("length({} - {})", high, low);
}

}  // namespace

bool Scan::can_order_by(std::string_view column) const {
  const Bounds bounds = bounds_of(*this);
  return std::ranges::none_of(constraints, &Constraint::is_list) && !bounds.span_two_columns() &&
         (bounds.column().empty() || bounds.column() == column || also_bounds(bounds.lower, column) ||
          also_bounds(bounds.upper, column));
}

Result<> IndexedRows::run(const std::string& statements) {
  if (const Result<> done = database_->run(statements); !done)
    return store::scratch_write_failure("a table", done.error());
  return Ok{};
}

// Of a long table, only the scan's columns are copied. A short table is slow to compute, so it is copied once
// with all its columns.
Result<std::string> IndexedRows::copy_for(const Scan& scan) {
  if (!database_) {
    database_.emplace(TRY(Database::open("")));
    TRY(run("PRAGMA cache_size = -32768"));  // in KiB
  }
  const std::vector<std::string_view> columns = scan.table->is_long ? scan.columns : columns_of(*scan.table);
  std::string name = fmt::format("{}_with_{}", scan.table->name, fmt::join(columns, "_"));
  if (made_.insert(name).second) TRY(database_->add_table(name, *scan.table, columns, request_));
  return name;
}

Result<std::string> IndexedRows::length_classes(const std::string& copy, std::string_view low,
                                                std::string_view high) {
  std::string name = fmt::format("{}_from_{}_to_{}", copy, low, high);
  if (made_.insert(name).second) {
    TRY(run(fmt::format("CREATE TABLE {} AS SELECT {} AS digits, max({} - {}) AS longest FROM {} GROUP BY 1",
                        name, length_class(low, high), high, low, copy)));
  }
  return name;
}

Result<Statement> IndexedRows::matching_rows(const Scan& scan) {
  const std::string copy = TRY(copy_for(scan));
  std::vector<std::string> keys, conditions{"1"};
  for (int place = 0; const Constraint& constraint : scan.constraints) {
    conditions.push_back(fmt::format("{} {} ?{}", constraint.column, constraint.comparison, ++place));
    if (!constraint.is_bound()) {
      keys.emplace_back(constraint.column);
    } else if (!scan.order.empty() && also_bounds(&constraint, scan.order.front().column)) {
      conditions.push_back(fmt::format("{} {} ?{}", scan.order.front().column, constraint.comparison, place));
    }
  }
  std::string outer_loop;
  const Bounds bounds = bounds_of(scan);
  if (bounds.span_two_columns()) {
    // An index on the start cannot tell how far back to look for a row that ends late enough. Among rows of
    // about one length it can, so each class of lengths is searched on its own.
    const std::string_view low = bounds.upper->column, high = bounds.lower->column;
    outer_loop = TRY(length_classes(copy, low, high)) + " CROSS JOIN ";
    keys.push_back(length_class(low, high));
    conditions.insert(conditions.begin(),
                      fmt::format("{} = digits AND {} >= CAST(?{} AS INTEGER) - longest - 1", keys.back(),
                                  low, bounds.lower - scan.constraints.data() + 1));
  }
  if (scan.order.empty() && !bounds.column().empty()) keys.emplace_back(bounds.column());
  for (std::string& term : order_terms(scan)) keys.push_back(std::move(term));
  if (keys.empty())
    return database_->prepare(
        select(scan, fmt::format("{} AS copy WHERE {}", copy, fmt::join(conditions, " AND "))));

  // The index also covers the scan's other columns, so that a search need not read the table itself.
  for (const std::string_view column : scan.columns) {
    if (std::ranges::count(keys, column) == 0) keys.emplace_back(column);
  }
  TRY(run(fmt::format("CREATE INDEX index_{} ON {} ({})", ++indexes_, copy, fmt::join(keys, ", "))));
  return database_->prepare(select(scan, fmt::format("{}{} AS copy INDEXED BY index_{} WHERE {}", outer_loop,
                                                     copy, indexes_, fmt::join(conditions, " AND "))));
}

Result<Statement> IndexedRows::all_rows(const Scan& scan) {
  const std::string copy = TRY(copy_for(scan));
  return database_->prepare(select(scan, copy + " AS copy"));
}

Result<Statement> IndexedRows::next_rowid(const Scan& scan) {
  const std::string copy = TRY(copy_for(scan));
  return database_->prepare(
      fmt::format("SELECT rowid FROM {} NOT INDEXED WHERE {} IS ? AND rowid > ? LIMIT 1", copy,
                  fmt::join(scan.columns, " IS ? AND ")));
}

}  // namespace schedwhy::exports
