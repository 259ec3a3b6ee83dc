#pragma once

#include <set>

#include "export/database.hpp"

namespace schedwhy::exports {

// The columns, constraints and order that a query needs from one of its tables.
struct Scan {
  struct Constraint {
    std::string_view column;
    std::string_view comparison;  // "=", "IS", "<", "<=", ">" or ">="
    bool varies = false;          // its value comes from a row of another table
    bool is_list = false;         // the column is compared with each value of an IN

    bool is_lower_bound() const { return comparison.starts_with('>'); }
    bool is_upper_bound() const { return comparison.starts_with('<'); }
    bool is_bound() const { return is_lower_bound() || is_upper_bound(); }
  };
  struct Order {
    std::string_view column;
    bool descending = false;
  };

  const TableKind* table = nullptr;
  std::vector<std::string_view> columns;  // that the query uses, in the table's order
  std::vector<Constraint> constraints;
  std::vector<Order> order;  // empty unless `can_order_by` holds for its first column

  // Whether one index can both find the rows and give them in the order of this column.
  bool can_order_by(std::string_view column) const;
};

// Copies of tables in a temporary database on disk, each with an index made for the scan that reads it.
// A row has the same rowid in every copy.
class IndexedRows {
 public:
  explicit IndexedRows(const Request& request) : request_(request) {}

  // These two prepare a statement that returns the scan's columns and then the rowid, in the scan's order.
  // Its parameters are the values of the constraints.
  Result<Statement> matching_rows(const Scan& scan);
  Result<Statement> all_rows(const Scan& scan);
  // Prepares a statement that finds the rowid of the next row with given values. Its parameters are the
  // values of the scan's columns, and the rowid to search on from.
  Result<Statement> next_rowid(const Scan& scan);

 private:
  // These two return the name of a table, which they make on first use.
  Result<std::string> copy_for(const Scan& scan);
  Result<std::string> length_classes(const std::string& copy, std::string_view low, std::string_view high);
  Result<> run(const std::string& statements);

  const Request& request_;
  std::optional<Database> database_;
  std::set<std::string> made_;
  int indexes_ = 0;
};

}  // namespace schedwhy::exports
