#include "export/query.hpp"

#include <fmt/core.h>

#include <deque>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "export/virtual_tables.hpp"

namespace schedwhy::exports {
namespace {

Error not_one_select() {
  return {"sql takes one SELECT. For a database to change: schedwhy export --to-format sqlite"};
}

Error query_error(const Database& database) {
  const std::string message = database.last_error().message;
  if (message.find(" may not be ") != std::string::npos) return not_one_select();
  const auto [cause, rest] = split_once(message, ':');
  std::set<std::string> known;
  for (const TableKind& table : table_kinds()) {
    if (cause == "no such table") known.emplace(table.name);
    if (cause != "no such column") continue;
    for (const std::string_view column : columns_of(table)) known.emplace(column);
  }
  const std::string_view name = trim(rest.substr(rest.rfind('.') + 1));
  known.erase(std::string(name));
  return {fmt::format("SQL: {}.{} For the tables and their columns: schedwhy sql --schema", message,
                      did_you_mean(nearest_names(name, {known.begin(), known.end()}, 3)))};
}

Value value_of(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return Unseen{};
  if (type == SQLITE_INTEGER) return Id{sqlite3_column_int64(statement, column)};
  if (type == SQLITE_FLOAT) return Number{sqlite3_column_double(statement, column)};
  const char* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return std::string(bytes, bytes + sqlite3_column_bytes(statement, column));
}

}  // namespace

Result<> Query::prepare(const std::string& text) {
  Database& database = database_.emplace(TRY(Database::open("")));
  add_virtual_tables(database, request_, copies_);
  const auto note_reads = [](void* names, int action, const char* table, const char*, const char*,
                             const char*) {
    if (action == SQLITE_READ && std::ranges::count(table_kinds(), table, &TableKind::name) > 0)
      static_cast<decltype(tables_)*>(names)->emplace(table);
    return SQLITE_OK;
  };
  sqlite3_set_authorizer(database.handle(), note_reads, &tables_);
  sqlite3_stmt* first = nullptr;
  sqlite3_stmt* second = nullptr;
  const char* rest = nullptr;
  const bool sound = sqlite3_prepare_v2(database.handle(), text.c_str(), -1, &first, &rest) == SQLITE_OK &&
                     sqlite3_prepare_v2(database.handle(), rest, -1, &second, nullptr) == SQLITE_OK;
  statement_.reset(first);
  const Statement extra(second);
  sqlite3_set_authorizer(database.handle(), nullptr, nullptr);
  if (!sound) return query_error(database);
  if (!statement_ || extra || sqlite3_stmt_readonly(first) == 0 || sqlite3_column_count(first) == 0)
    return not_one_select();
  return Ok{};
}

Result<> Query::run(TableSink& sink, const Output& out,
                    const std::function<std::string(std::string_view)>& name_for) {
  int outcome = sqlite3_step(statement_.get());
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) return query_error(*database_);

  std::deque<std::string> names;
  std::vector<ColumnSpec> specs;
  for (int column = 0; column < sqlite3_column_count(statement_.get()); ++column) {
    const std::string& name = names.emplace_back(name_for(sqlite3_column_name(statement_.get(), column)));
    specs.push_back(
        {.key = name, .heading = name, .left = sqlite3_column_type(statement_.get(), column) == SQLITE_TEXT});
  }
  sink.begin(specs);
  std::vector<Value> row(specs.size());
  for (; outcome == SQLITE_ROW && !out.failed(); outcome = sqlite3_step(statement_.get())) {
    for (std::size_t column = 0; column < row.size(); ++column)
      row[column] = value_of(statement_.get(), static_cast<int>(column));
    sink.row(row);
  }
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) return query_error(*database_);
  sink.end();
  return Ok{};
}

}  // namespace schedwhy::exports
