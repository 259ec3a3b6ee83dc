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
// Returns the column's SQL type: "TEXT", "REAL" or "INTEGER".
std::string_view type_of(std::string_view column);
// Returns the columns as CREATE TABLE takes them: "(host TEXT, tid INTEGER, ...)".
std::string column_list(std::span<const std::string_view> columns);

// An SQLite connection. Its errors hold only SQLite's message, so the caller adds the context. `add_table`
// adds its own.
class Database {
 public:
  // An empty path opens a temporary database, which SQLite deletes when it is closed.
  static Result<Database> open(const std::string& path);

  Result<> run(const std::string& statements);
  Result<Statement> prepare(const std::string& statement);
  // Creates the table `name`, and fills it with these columns of one of the trace's tables.
  Result<> add_table(std::string_view name, const TableKind& table, std::span<const std::string_view> columns,
                     const Request& request);

  sqlite3* handle() const { return handle_.get(); }
  Error last_error() const { return {sqlite3_errmsg(handle())}; }

 private:
  CHandle<sqlite3, sqlite3_close_v2> handle_;
};

}  // namespace schedwhy::exports
