#include "export/database.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/overloaded.hpp"
#include "render/csv.hpp"
#include "render/escape.hpp"
#include "store/scratch_file.hpp"

namespace schedwhy::exports {
namespace {

class Inserter final : public TableSink {
 public:
  Inserter(Statement insert, std::span<const std::string_view> columns)
      : insert_(std::move(insert)), columns_(columns) {}

  bool wants(const ColumnSpec& spec) const override { return std::ranges::count(columns_, spec.key) > 0; }
  void begin(std::vector<ColumnSpec> /*specs*/) override {}

  void row(std::span<const Value> values) override {
    if (failure) return;
    sqlite3_stmt* insert = insert_.get();
    bind_row(insert, values);
    if (sqlite3_step(insert) != SQLITE_DONE) failure = Error{sqlite3_errmsg(sqlite3_db_handle(insert))};
    sqlite3_reset(insert);
  }

  std::optional<Error> failure;

 private:
  Statement insert_;
  std::span<const std::string_view> columns_;
};

}  // namespace

SqlValue to_sql(const Value& value) {
  return std::visit(Overloaded{[](Unseen) { return SqlValue(); }, [](NotApplicable) { return SqlValue(); },
                               [](Share share) { return SqlValue(share.part); },
                               [](Flag flag) { return SqlValue(std::int64_t{flag.value}); },
                               [](const std::string& text) { return SqlValue(valid_utf8(text)); },
                               [](const CpuSet& cpus) { return SqlValue(to_csv(cpus)); },
                               [](const auto& number) { return SqlValue(number.value); }},
                    value);
}

void bind_row(sqlite3_stmt* statement, std::span<const Value> values) {
  for (int place = 0; const Value& value : values) {
    ++place;
    std::visit(Overloaded{[&](std::monostate) { sqlite3_bind_null(statement, place); },
                          [&](std::int64_t number) { sqlite3_bind_int64(statement, place, number); },
                          [&](double number) { sqlite3_bind_double(statement, place, number); },
                          [&](const std::string& text) {
                            sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT,
                                                SQLITE_UTF8);
                          }},
               to_sql(value));
  }
}

std::string_view type_of(std::string_view column) {
  constexpr std::array kTexts{
      "host", "cgroup", "policy",          "cores",    "affinity", "state",     "detail",
      "text", "origin", "boundaries",      "function", "module",   "stack",     "severity",
      "call", "source", "kernel_function", "title",    "comm",     "container", "pod",
      "unit", "loop"};
  const bool is_text = column.ends_with("name") || column.ends_with("kind") || column == "flow_id" ||
                       std::ranges::count(kTexts, column) > 0;
  return is_text ? "TEXT" : column == "value" ? "REAL" : "INTEGER";
}

std::string column_list(std::span<const std::string_view> columns) {
  std::string list;
  for (const std::string_view column : columns)
    list += fmt::format("{}{} {}", list.empty() ? "(" : ", ", column, type_of(column));
  return list + ")";
}

Result<Database> Database::open(const std::string& path) {
  Database database;
  sqlite3* handle = nullptr;
  const int outcome = sqlite3_open_v2(
      path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.handle_.reset(handle);
  if (outcome != SQLITE_OK) return database.last_error();
  TRY(database.run("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
  return database;
}

Result<> Database::run(const std::string& statements) {
  if (sqlite3_exec(handle(), statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return last_error();
  return Ok{};
}

Result<Statement> Database::prepare(const std::string& statement) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return last_error();
  return Statement(prepared);
}

Result<> Database::add_table(std::string_view name, const TableKind& table,
                             std::span<const std::string_view> columns, const Request& request) {
  const auto cannot_write = [&table](const Error& cause) {
    return store::scratch_write_failure(fmt::format("the table {}", table.name), cause);
  };
  if (const Result<> made = run(fmt::format("BEGIN; CREATE TABLE {} {}", name, column_list(columns))); !made)
    return cannot_write(made.error());
  std::string insert = fmt::format("INSERT INTO {} VALUES (?", name);
  for (std::size_t column = 1; column < columns.size(); ++column) insert += ", ?";
  Inserter inserter(TRY(prepare(insert + ")")), columns);
  TRY(write_whole_table(table, request, inserter, [&inserter] { return inserter.failure.has_value(); }));
  if (inserter.failure) return cannot_write(*inserter.failure);
  if (const Result<> done = run("COMMIT"); !done) return cannot_write(done.error());
  return Ok{};
}

// SQLite can only open a file by its path, so the database is built in a scratch folder and then copied to
// `out`. The folder is removed as soon as the file is open, so that nothing is left behind after a crash.
Result<> write_sqlite(const Request& request, Output& out) {
  std::optional<store::ScratchFolder> folder(std::in_place);
  if (folder->path.empty()) return store::scratch_write_failure("the database", {"no folder can be made"});
  const std::string path = folder->path + "/trace.db";
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  Database database = TRY(Database::open(path));
  folder.reset();
  for (const TableKind& table : table_kinds())
    TRY(database.add_table(table.name, table, columns_of(table), request));
  constexpr std::size_t kAtOnce = 1 << 20;
  std::string bytes;
  for (std::uint64_t offset = 0; offset == 0 || bytes.size() == kAtOnce; offset += kAtOnce) {
    TRY(read_at(file.get(), offset, kAtOnce, bytes));
    out.write(bytes);
  }
  return Ok{};
}

}  // namespace schedwhy::exports
