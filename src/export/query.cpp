// The long tables are virtual: each scan replays the part of the trace that its constraints leave.

#include <fmt/core.h>

#include <deque>
#include <set>

#include "base/nearest_names.hpp"
#include "base/overloaded.hpp"
#include "base/strings.hpp"
#include "export/database.hpp"
#include "render/escape.hpp"

namespace schedwhy::exports {
namespace {

struct VirtualTable : sqlite3_vtab {
  const TableKind* kind;
  const Request* request;
  std::vector<ColumnSpec> columns;
};

// What a constraint tells, as a letter in the plan. SQLite checks each row again, so this may let too many
// through.
constexpr char kFrom = '>', kTo = '<', kAt = '=', kId = 'i', kTid = 't', kPid = 'p', kName = 'n';

char letter_of(std::string_view column, int comparison) {
  const bool equal = comparison == SQLITE_INDEX_CONSTRAINT_EQ;
  if (column == "time_ns" || column == "start_ns" || column == "end_ns") {
    if (comparison == SQLITE_INDEX_CONSTRAINT_GT || comparison == SQLITE_INDEX_CONSTRAINT_GE) return kFrom;
    if (comparison == SQLITE_INDEX_CONSTRAINT_LT || comparison == SQLITE_INDEX_CONSTRAINT_LE) return kTo;
    return equal ? kAt : 0;
  }
  return !equal                  ? 0
         : column == "thread_id" ? kId
         : column == "tid"       ? kTid
         : column == "pid"       ? kPid
         : column == "name"      ? kName
                                 : 0;
}

void narrow(Wanted& wanted, const TraceOutline& trace, char letter, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (letter == kName ? type != SQLITE_TEXT : type != SQLITE_INTEGER && type != SQLITE_FLOAT) return;
  const std::string_view text =
      letter == kName ? reinterpret_cast<const char*>(sqlite3_value_text(value)) : "";
  const std::int64_t number =
      letter == kName ? 0 : std::clamp<std::int64_t>(sqlite3_value_int64(value), -1, kEndOfTime);
  if (letter == kFrom || letter == kAt) wanted.times.start = std::max(wanted.times.start, number);
  if (letter == kTo || letter == kAt) wanted.times.end = std::min(wanted.times.end, number);
  for (ThreadId id = kFirstThread; letter >= 'a' && id < wanted.threads.size(); ++id) {
    const ThreadInfo& thread = trace.threads[id];
    if (letter == kName ? valid_utf8(thread.name) != text
                        : number != (letter == kId    ? id
                                     : letter == kTid ? thread.tid
                                                      : thread.pid))
      wanted.threads[id] = 0;
  }
}

class Cursor final : public sqlite3_vtab_cursor, public TableSink {
 public:
  Cursor() : sqlite3_vtab_cursor() {}

  bool wants(const ColumnSpec& spec) const override { return !spec.key.empty(); }
  void begin(std::vector<ColumnSpec> specs) override { width_ = specs.size(); }
  void row(std::span<const Value> values) override {
    values_.insert(values_.end(), values.begin(), values.end());
  }

  int start(std::string_view plan, sqlite3_value** values) {
    const VirtualTable& table = *static_cast<VirtualTable*>(pVtab);
    Wanted wanted{.threads = table.request->selection.threads};
    for (const char letter : plan) narrow(wanted, table.request->trace(), letter, *values++);
    values_.clear();
    at_ = 0;
    source_ = table.kind->open(*table.request, std::move(wanted), *this);
    return refill();
  }

  int next() {
    ++number;
    at_ += width_;
    return refill();
  }

  bool at_end() const { return at_ >= values_.size(); }
  const Value& value(int column) const { return values_[at_ + column]; }

  sqlite3_int64 number = 0;

 private:
  int refill() {
    while (at_end() && source_) {
      values_.clear();
      at_ = 0;
      const Result<bool> more = source_->more();
      if (!more) pVtab->zErrMsg = sqlite3_mprintf("%s", more.error().message.c_str());
      if (!more) return SQLITE_ERROR;
      if (!*more) source_.reset();
    }
    return SQLITE_OK;
  }

  std::unique_ptr<RowSource> source_;
  std::vector<Value> values_;
  std::size_t width_ = 0;
  std::size_t at_ = 0;
};

int connect(sqlite3* handle, void* data, int /*count*/, const char* const* words, sqlite3_vtab** table,
            char** /*error*/) {
  const auto* request = static_cast<const Request*>(data);
  const TableKind& kind = *std::ranges::find(table_kinds(), words[0], &TableKind::name);
  const int outcome = sqlite3_declare_vtab(handle, ("CREATE TABLE x " + column_list(kind)).c_str());
  if (outcome == SQLITE_OK) *table = new VirtualTable{{}, &kind, request, columns_of(kind)};
  return outcome;
}

int plan(sqlite3_vtab* table, sqlite3_index_info* index) {
  std::string letters;
  for (int at = 0; at < index->nConstraint; ++at) {
    const auto& constraint = index->aConstraint[at];
    if (constraint.usable == 0 || constraint.iColumn < 0 ||
        sqlite3_stricmp(sqlite3_vtab_collation(index, at), "BINARY") != 0)
      continue;
    // Each value of a list would be a scan of its own.
    const char letter =
        letter_of(static_cast<VirtualTable*>(table)->columns[constraint.iColumn].key, constraint.op);
    if (letter == 0 || sqlite3_vtab_in(index, at, -1) != 0) continue;
    letters += letter;
    index->aConstraintUsage[at].argvIndex = static_cast<int>(letters.size());
  }
  index->idxStr = sqlite3_mprintf("%s", letters.c_str());
  index->needToFreeIdxStr = 1;
  // No scan is cheap enough to be made once for each row of another table.
  index->estimatedCost = letters.empty() ? 1e9 : 9e8;
  index->estimatedRows = 1000;
  return SQLITE_OK;
}

int give_column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
  std::visit(Overloaded{[&](std::monostate) { sqlite3_result_null(result); },
                        [&](std::int64_t number) { sqlite3_result_int64(result, number); },
                        [&](double number) { sqlite3_result_double(result, number); },
                        [&](const std::string& text) {
                          sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT,
                                                SQLITE_UTF8);
                        }},
             to_sql(static_cast<Cursor*>(cursor)->value(column)));
  return SQLITE_OK;
}

sqlite3_module replaying_module() {
  sqlite3_module module{};
  module.xConnect = connect;
  module.xBestIndex = plan;
  module.xColumn = give_column;
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete static_cast<VirtualTable*>(table);
    return SQLITE_OK;
  };
  module.xOpen = [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor;
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor* cursor, int, const char* letters, int, sqlite3_value** values) {
    return static_cast<Cursor*>(cursor)->start(letters, values);
  };
  module.xNext = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->next(); };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->at_end() ? 1 : 0; };
  module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* number) {
    *number = static_cast<Cursor*>(cursor)->number;
    return SQLITE_OK;
  };
  return module;
}

Error query_error(const Database& database) {
  const std::string message = database.last_error().message;
  const auto [cause, rest] = split_once(message, ':');
  std::set<std::string> known;
  for (const TableKind& table : table_kinds()) {
    if (cause == "no such table") known.emplace(table.name);
    for (const ColumnSpec& column : cause == "no such column" ? columns_of(table) : std::vector<ColumnSpec>())
      known.emplace(column.key);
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

// The short tables are filled only if the query reads them.
Result<Statement> prepare(Database& database, const Request& request, const std::string& query,
                          const Output& out) {
  static const sqlite3_module module = replaying_module();
  for (const TableKind& table : table_kinds()) {
    if (table.is_long)
      sqlite3_create_module(database.handle(), std::string(table.name).c_str(), &module,
                            const_cast<Request*>(&request));
    if (!table.is_long) TRY(database.run(fmt::format("CREATE TABLE {} {}", table.name, column_list(table))));
  }
  TRY(database.run(
      "CREATE INDEX thread_ids ON threads (id); CREATE INDEX job_ends ON jobs (thread_id, end_ns)"));
  std::set<std::string, std::less<>> read;
  const auto note_reads = [](void* names, int action, const char* table, const char*, const char*,
                             const char*) {
    if (action == SQLITE_READ) static_cast<decltype(read)*>(names)->emplace(table);
    return SQLITE_OK;
  };
  sqlite3_set_authorizer(database.handle(), note_reads, &read);
  sqlite3_stmt* first = nullptr;
  sqlite3_stmt* second = nullptr;
  const char* rest = nullptr;
  const bool sound = sqlite3_prepare_v2(database.handle(), query.c_str(), -1, &first, &rest) == SQLITE_OK &&
                     sqlite3_prepare_v2(database.handle(), rest, -1, &second, nullptr) == SQLITE_OK;
  Statement statement(first);
  const Statement extra(second);
  sqlite3_set_authorizer(database.handle(), nullptr, nullptr);
  if (!sound) return query_error(database);
  if (!statement || extra || sqlite3_stmt_readonly(first) == 0 || sqlite3_column_count(first) == 0)
    return Error{"sql takes one SELECT. For a database to change: schedwhy export --to-format sqlite"};
  for (const TableKind& table : table_kinds()) {
    if (!table.is_long && read.contains(table.name)) TRY(database.fill(table, request, out));
  }
  return statement;
}

}  // namespace

Result<> run_query(const Request& request, const std::string& query, TableSink& sink, const Output& out,
                   const std::function<std::string(std::string_view)>& name_for) {
  Database database = TRY(Database::open(""));
  const Statement statement = TRY(prepare(database, request, query, out));
  int outcome = sqlite3_step(statement.get());
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) return query_error(database);

  std::deque<std::string> names;
  std::vector<ColumnSpec> specs;
  for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
    const std::string& name = names.emplace_back(name_for(sqlite3_column_name(statement.get(), column)));
    specs.push_back(
        {.key = name, .heading = name, .left = sqlite3_column_type(statement.get(), column) == SQLITE_TEXT});
  }
  sink.begin(specs);
  std::vector<Value> row(specs.size());
  for (; outcome == SQLITE_ROW && !out.failed(); outcome = sqlite3_step(statement.get())) {
    for (std::size_t column = 0; column < row.size(); ++column)
      row[column] = value_of(statement.get(), static_cast<int>(column));
    sink.row(row);
  }
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) return query_error(database);
  sink.end();
  return Ok{};
}

}  // namespace schedwhy::exports
