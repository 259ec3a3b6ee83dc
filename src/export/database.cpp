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

std::string_view type_of(std::string_view column) {
  constexpr std::array kTexts{"host", "cgroup", "policy",     "cores",    "affinity", "state", "detail",
                              "text", "origin", "boundaries", "function", "module",   "stack"};
  const bool is_text =
      column.ends_with("name") || column.ends_with("kind") || std::ranges::count(kTexts, column) > 0;
  return is_text ? "TEXT" : column == "value" ? "REAL" : "INTEGER";
}

class Inserter final : public TableSink {
 public:
  Inserter(Database& database, std::string_view table) : database_(database), table_(table) {}

  void begin(std::vector<ColumnSpec> specs) override {
    std::string insert = fmt::format("INSERT INTO {} VALUES (?", table_);
    for (std::size_t column = 1; column < specs.size(); ++column) insert += ", ?";
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_.handle(), (insert + ")").c_str(), -1, &statement, nullptr) != SQLITE_OK)
      failure = database_.last_error();
    statement_.reset(statement);
  }

  void row(std::span<const Value> values) override {
    if (failure) return;
    sqlite3_stmt* insert = statement_.get();
    for (int place = 0; const Value& value : values) {
      ++place;
      std::visit(Overloaded{[&](std::monostate) { sqlite3_bind_null(insert, place); },
                            [&](std::int64_t number) { sqlite3_bind_int64(insert, place, number); },
                            [&](double number) { sqlite3_bind_double(insert, place, number); },
                            [&](const std::string& text) {
                              sqlite3_bind_text64(insert, place, text.data(), text.size(), SQLITE_TRANSIENT,
                                                  SQLITE_UTF8);
                            }},
                 to_sql(value));
    }
    if (sqlite3_step(insert) != SQLITE_DONE) failure = database_.last_error();
    sqlite3_reset(insert);
  }

  std::optional<Error> failure;

 private:
  Database& database_;
  std::string_view table_;
  Statement statement_;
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

std::string column_list(const TableKind& table) {
  std::string list;
  for (const ColumnSpec& column : columns_of(table))
    list += fmt::format("{}{} {}", list.empty() ? "(" : ", ", column.key, type_of(column.key));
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

Result<> Database::fill(const TableKind& table, const Request& request, const Output& out) {
  TRY(run("BEGIN"));
  Inserter inserter(*this, table.name);
  TRY(write_whole_table(table, request, inserter, out));
  if (inserter.failure) return *inserter.failure;
  return run("COMMIT");
}

// SQLite needs a name to open, and no longer than that.
Result<> write_sqlite(const Request& request, Output& out) {
  std::optional<store::ScratchFolder> folder(std::in_place);
  if (folder->path.empty()) return store::scratch_write_failure("the database", {"no folder can be made"});
  const std::string path = folder->path + "/trace.db";
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  Database database = TRY(Database::open(path));
  folder.reset();
  for (const TableKind& table : table_kinds()) {
    Result<> done = database.run(fmt::format("CREATE TABLE {} {}", table.name, column_list(table)));
    if (done) done = database.fill(table, request, out);
    if (!done) return store::scratch_write_failure("the database", done.error());
  }
  constexpr std::size_t kAtOnce = 1 << 20;
  std::string bytes;
  for (std::uint64_t offset = 0; offset == 0 || bytes.size() == kAtOnce; offset += kAtOnce) {
    TRY(read_at(file.get(), offset, kAtOnce, bytes));
    out.write(bytes);
  }
  return Ok{};
}

}  // namespace schedwhy::exports
