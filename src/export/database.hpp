#pragma once

#include <sqlite3.h>

#include "base/c_handle.hpp"
#include "export/tables.hpp"

namespace schedwhy::exports {

using Statement = CHandle<sqlite3_stmt, sqlite3_finalize>;
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;

SqlValue to_sql(const Value& value);
// "(host TEXT, tid INTEGER, ...)".
std::string column_list(const TableKind& table);

// Errors hold SQLite's words alone.
class Database {
 public:
  // With an empty path, a private one that vanishes.
  static Result<Database> open(const std::string& path);

  Result<> run(const std::string& statements);
  // The table has been created.
  Result<> fill(const TableKind& table, const Request& request, const Output& out);

  sqlite3* handle() const { return handle_.get(); }
  Error last_error() const { return {sqlite3_errmsg(handle())}; }

 private:
  CHandle<sqlite3, sqlite3_close_v2> handle_;
};

// Runs one statement over the trace's tables. `name_for` makes a column's name fit the sink.
Result<> run_query(const Request& request, const std::string& query, TableSink& sink, const Output& out,
                   const std::function<std::string(std::string_view)>& name_for);

}  // namespace schedwhy::exports
