#pragma once

#include <sqlite3.h>

#include "base/c_handle.hpp"
#include "export/tables.hpp"

namespace schedwhy::exports {

using Statement = CHandle<sqlite3_stmt, sqlite3_finalize>;
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;

SqlValue to_sql(const Value& value);
// The values become the statement's first parameters.
void bind_row(sqlite3_stmt* statement, std::span<const Value> values);
// "TEXT", "REAL" or "INTEGER".
std::string_view type_of(std::string_view column);
// "(host TEXT, tid INTEGER, ...)".
std::string column_list(std::span<const std::string_view> columns);

// Errors hold SQLite's words alone, except those of `add_table`.
class Database {
 public:
  // With an empty path, a private one that vanishes.
  static Result<Database> open(const std::string& path);

  Result<> run(const std::string& statements);
  Result<Statement> prepare(const std::string& statement);
  // Creates a table with some columns of one of the trace's, and fills it.
  Result<> add_table(std::string_view name, const TableKind& table, std::span<const std::string_view> columns,
                     const Request& request);

  sqlite3* handle() const { return handle_.get(); }
  Error last_error() const { return {sqlite3_errmsg(handle())}; }

 private:
  CHandle<sqlite3, sqlite3_close_v2> handle_;
};

}  // namespace schedwhy::exports
