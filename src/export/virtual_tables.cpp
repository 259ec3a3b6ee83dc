// The first scan of a long table replays only the part of the trace that can match its constraints, so a
// simple query stores nothing. A join or a correlated subquery scans a table again and again, and gets an
// indexed copy.
// SQLite checks each row against the constraints again, so a scan may let too many through.

#include "export/virtual_tables.hpp"

#include <deque>

#include "base/overloaded.hpp"
#include "render/escape.hpp"

namespace schedwhy::exports {
namespace {

using Constraint = Scan::Constraint;

// One way to scan a table at one place in the query.
struct Plan : Scan {
  std::vector<std::size_t> slots;  // for each column of the table, its index in `columns`
  bool has_run = false;
  // Each is prepared on first use.
  Statement matching_rows;
  Statement all_rows;
  Statement next_rowid;
};

struct Source {
  const Request& request;
  IndexedRows& copies;
  const TableKind& kind;
};

struct VirtualTable : sqlite3_vtab {
  Source source;
  std::vector<std::string_view> columns;
  std::deque<Plan> plans = {};
};

bool is_time(std::string_view column) {
  return column == "time_ns" || column == "start_ns" || column == "end_ns";
}

bool is_number(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

// SQLite compares a text column with a number either as text or as a number, depending on where the number
// comes from. That is not known here, so such a constraint must be left to SQLite.
bool compares_text_with_number(const Constraint& constraint, sqlite3_value* value) {
  return is_number(value) && type_of(constraint.column) == "TEXT";
}

void narrow(RowFilter& wanted, const TraceOutline& trace, const Constraint& constraint,
            sqlite3_value* value) {
  const auto keep_threads = [&](auto matches) {
    for (ThreadId id = kFirstThread; !constraint.is_bound() && id < wanted.threads.size(); ++id) {
      if (wanted.threads[id] != 0 && !matches(id, trace.threads[id])) wanted.threads[id] = 0;
    }
  };
  const std::string_view column = constraint.column;
  if (column == "name" && sqlite3_value_type(value) == SQLITE_TEXT) {
    const std::string_view name = reinterpret_cast<const char*>(sqlite3_value_text(value));
    keep_threads([name](ThreadId, const ThreadInfo& thread) { return valid_utf8(thread.name) == name; });
  }
  if (!is_number(value)) return;
  const std::int64_t number = std::clamp<std::int64_t>(sqlite3_value_int64(value), -1, kEndOfTime);
  if (is_time(column) && !constraint.is_upper_bound())
    wanted.times.start = std::max(wanted.times.start, number);
  if (is_time(column) && !constraint.is_lower_bound()) wanted.times.end = std::min(wanted.times.end, number);
  if (column == "thread_id") keep_threads([number](ThreadId id, const ThreadInfo&) { return id == number; });
  if (column == "tid")
    keep_threads([number](ThreadId, const ThreadInfo& thread) { return thread.tid == number; });
  if (column == "pid")
    keep_threads([number](ThreadId, const ThreadInfo& thread) { return thread.pid == number; });
}

Error error_of(sqlite3_stmt* statement) { return {sqlite3_errmsg(sqlite3_db_handle(statement))}; }

// The rows of one scan.
class Rows {
 public:
  virtual ~Rows() = default;
  // Moves to the first row, or to the next. Returns false when no rows are left.
  virtual Result<bool> advance() = 0;
  virtual void give(std::size_t slot, sqlite3_context* result) const = 0;
  // SQLite uses the rowid to tell rows apart in a RIGHT JOIN, and where it scans once for each side of an OR.
  virtual Result<std::int64_t> rowid() = 0;
};

class ReplayedRows final : public Rows, private TableSink {
 public:
  ReplayedRows(const Source& source, Plan& plan, sqlite3_value** values)
      : copies_(source.copies), plan_(plan) {
    RowFilter wanted{.threads = source.request.selection.threads};
    for (std::size_t at = 0; at < plan.constraints.size(); ++at) {
      if (!plan.constraints[at].is_list)
        narrow(wanted, source.request.trace(), plan.constraints[at], values[at]);
    }
    replay_ = source.kind.open(source.request, std::move(wanted), *this);
  }

  Result<bool> advance() override {
    knows_rowid_ = false;
    for (at_ += plan_.columns.size(); at_ >= values_.size() && replay_; at_ = 0) {
      values_.clear();
      if (!TRY(replay_->more())) replay_.reset();
    }
    return at_ < values_.size();
  }

  void give(std::size_t slot, sqlite3_context* result) const override {
    std::visit(Overloaded{[&](std::monostate) { sqlite3_result_null(result); },
                          [&](std::int64_t number) { sqlite3_result_int64(result, number); },
                          [&](double number) { sqlite3_result_double(result, number); },
                          [&](const std::string& text) {
                            sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT,
                                                  SQLITE_UTF8);
                          }},
               to_sql(values_[at_ + slot]));
  }

  // A replay skips rows without counting them, so it cannot number them. Its rows come in the order of the
  // indexed copy, so the rowid is looked up there.
  Result<std::int64_t> rowid() override {
    if (std::exchange(knows_rowid_, true)) return rowid_;
    if (!plan_.next_rowid) plan_.next_rowid = TRY(copies_.next_rowid(plan_));
    sqlite3_stmt* search = plan_.next_rowid.get();
    bind_row(search, std::span(values_).subspan(at_, plan_.columns.size()));
    sqlite3_bind_int64(search, sqlite3_bind_parameter_count(search), rowid_);
    if (sqlite3_step(search) != SQLITE_ROW) return error_of(search);
    rowid_ = sqlite3_column_int64(search, 0);
    sqlite3_reset(search);
    return rowid_;
  }

 private:
  bool wants(const ColumnSpec& spec) const override {
    return std::ranges::count(plan_.columns, spec.key) > 0;
  }
  void begin(std::vector<ColumnSpec> /*specs*/) override {}
  void row(std::span<const Value> values) override {
    values_.insert(values_.end(), values.begin(), values.end());
  }

  IndexedRows& copies_;
  Plan& plan_;
  std::unique_ptr<RowSource> replay_;
  std::vector<Value> values_;
  std::size_t at_ = 0;
  std::int64_t rowid_ = 0;
  bool knows_rowid_ = false;
};

class CopiedRows final : public Rows {
 public:
  static Result<std::unique_ptr<Rows>> search(IndexedRows& copies, Plan& plan, sqlite3_value** values) {
    auto rows = std::make_unique<CopiedRows>();
    bool fits_index = true;
    for (std::size_t at = 0; at < plan.constraints.size(); ++at) {
      const Constraint& constraint = plan.constraints[at];
      if (constraint.is_list) rows->take_list(static_cast<int>(at) + 1, values[at]);
      const auto misfits = [&](const auto& value) { return compares_text_with_number(constraint, &*value); };
      if (constraint.is_list ? std::ranges::any_of(rows->list_, misfits) : misfits(values[at]))
        fits_index = false;
    }
    Statement& statement = fits_index ? plan.matching_rows : plan.all_rows;
    if (!statement) statement = TRY(fits_index ? copies.matching_rows(plan) : copies.all_rows(plan));
    rows->statement_ = statement.get();
    sqlite3_reset(rows->statement_);
    for (std::size_t at = 0; fits_index && at < plan.constraints.size(); ++at) {
      if (plan.constraints[at].is_list) {
        sqlite3_bind_null(rows->statement_, rows->list_place_);  // matches no row, and then the list begins
      } else {
        sqlite3_bind_value(rows->statement_, static_cast<int>(at) + 1, values[at]);
      }
    }
    if (!fits_index) rows->list_.clear();
    return std::unique_ptr<Rows>(std::move(rows));
  }

  Result<bool> advance() override {
    int outcome = sqlite3_step(statement_);
    for (; outcome == SQLITE_DONE && !list_.empty(); list_.pop_back()) {
      sqlite3_reset(statement_);
      sqlite3_bind_value(statement_, list_place_, list_.back().get());
      outcome = sqlite3_step(statement_);
    }
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) return error_of(statement_);
    return outcome == SQLITE_ROW;
  }

  void give(std::size_t slot, sqlite3_context* result) const override {
    sqlite3_result_value(result, sqlite3_column_value(statement_, static_cast<int>(slot)));
  }

  Result<std::int64_t> rowid() override {
    return sqlite3_column_int64(statement_, sqlite3_column_count(statement_) - 1);
  }

 private:
  void take_list(int place, sqlite3_value* list) {
    list_place_ = place;
    sqlite3_value* value = nullptr;
    for (int outcome = sqlite3_vtab_in_first(list, &value); outcome == SQLITE_OK;
         outcome = sqlite3_vtab_in_next(list, &value))
      list_.emplace_back(sqlite3_value_dup(value));
  }

  sqlite3_stmt* statement_ = nullptr;
  std::vector<CHandle<sqlite3_value, sqlite3_value_free>>
      list_;  // the values of an IN that are still to come
  int list_place_ = 0;
};

struct Cursor : sqlite3_vtab_cursor {
  int fail(const Error& error) {
    sqlite3_free(pVtab->zErrMsg);
    pVtab->zErrMsg = sqlite3_mprintf("%s", error.message.c_str());
    return SQLITE_ERROR;
  }

  int start(int plan_number, sqlite3_value** values) {
    VirtualTable& table = *static_cast<VirtualTable*>(pVtab);
    plan = &table.plans[plan_number];
    if (!std::exchange(plan->has_run, true) && plan->table->is_long && plan->order.empty()) {
      rows = std::make_unique<ReplayedRows>(table.source, *plan, values);
      return advance();
    }
    Result<std::unique_ptr<Rows>> found = CopiedRows::search(table.source.copies, *plan, values);
    if (!found) return fail(found.error());
    rows = std::move(*found);
    return advance();
  }

  int advance() {
    const Result<bool> more = rows->advance();
    at_end = !more || !*more;
    return more ? SQLITE_OK : fail(more.error());
  }

  Plan* plan = nullptr;
  std::unique_ptr<Rows> rows = {};
  bool at_end = true;
};

std::string_view comparison_of(int operation) {
  switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return "=";
    case SQLITE_INDEX_CONSTRAINT_IS: return "IS";
    case SQLITE_INDEX_CONSTRAINT_LT: return "<";
    case SQLITE_INDEX_CONSTRAINT_LE: return "<=";
    case SQLITE_INDEX_CONSTRAINT_GT: return ">";
    case SQLITE_INDEX_CONSTRAINT_GE: return ">=";
    default: return "";
  }
}

void choose_columns(const VirtualTable& table, const sqlite3_index_info& index, Plan& plan) {
  constexpr std::size_t kLastBit = 63;  // this bit of colUsed stands for all further columns
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    plan.slots.push_back(plan.columns.size());
    if ((index.colUsed >> std::min(column, kLastBit) & 1) != 0) plan.columns.push_back(table.columns[column]);
  }
  if (plan.columns.empty()) plan.columns.emplace_back("pid");  // even count(*) needs one column to see rows
}

void choose_constraints(const VirtualTable& table, sqlite3_index_info& index, Plan& plan) {
  // An IN list costs one search for each value. So it is used only if no other constraint ties the scan to
  // another table.
  for (const bool lists : {false, true}) {
    for (int at = 0; at < index.nConstraint; ++at) {
      const auto& offered = index.aConstraint[at];
      if (offered.usable == 0 || offered.iColumn < 0 || comparison_of(offered.op).empty() ||
          sqlite3_stricmp(sqlite3_vtab_collation(&index, at), "BINARY") != 0 ||
          (sqlite3_vtab_in(&index, at, -1) != 0) != lists ||
          (lists && std::ranges::any_of(plan.constraints, &Constraint::varies)))
        continue;
      sqlite3_value* constant = nullptr;
      const bool varies = sqlite3_vtab_rhs_value(&index, at, &constant) != SQLITE_OK || lists;
      const Constraint constraint{table.columns[offered.iColumn], comparison_of(offered.op), varies, lists};
      if (!varies && compares_text_with_number(constraint, constant)) continue;
      if (lists) sqlite3_vtab_in(&index, at, 1);
      plan.constraints.push_back(constraint);
      index.aConstraintUsage[at].argvIndex = static_cast<int>(plan.constraints.size());
    }
  }
}

// With the rows in order, a subquery for the last event before some time stops at its first row.
void choose_order(const VirtualTable& table, sqlite3_index_info& index, Plan& plan) {
  const std::span terms(index.aOrderBy, index.nOrderBy);
  if (terms.empty() || sqlite3_vtab_distinct(&index) != 0 ||
      std::ranges::none_of(plan.constraints, &Constraint::varies) ||
      std::ranges::any_of(terms, [](const auto& term) { return term.iColumn < 0; }) ||
      !plan.can_order_by(table.columns[terms.front().iColumn]))
    return;
  for (const auto& term : terms) plan.order.push_back({table.columns[term.iColumn], term.desc != 0});
  index.orderByConsumed = 1;
}

// The costs are made up, and only rank the plans. In a join, any indexed search must beat a full scan. Where
// an equality joins a long table to a short one, it is the short one that should be copied.
void estimate(const Plan& plan, sqlite3_index_info& index) {
  constexpr int kLongTable = 1'000'000, kShortTable = 1'000, kRowsFound = 10;
  constexpr double kSearch = 16, kSearchOfLongTable = kLongTable / 10.0;
  const auto ties = std::ranges::count_if(plan.constraints, &Constraint::varies);
  const bool has_bound = std::ranges::any_of(
      plan.constraints, [](const Constraint& one) { return one.varies && one.is_bound(); });
  const int rows = plan.table->is_long ? kLongTable : kShortTable;
  const double search = plan.table->is_long && !has_bound ? kSearchOfLongTable : kSearch;
  index.estimatedRows = ties == 0 ? rows : kRowsFound;
  index.estimatedCost = ties == 0 ? rows : search / static_cast<double>(ties);
}

int make_plan(sqlite3_vtab* handle, sqlite3_index_info* index) {
  VirtualTable& table = *static_cast<VirtualTable*>(handle);
  index->idxNum = static_cast<int>(table.plans.size());
  Plan& plan = table.plans.emplace_back();
  plan.table = &table.source.kind;
  choose_columns(table, *index, plan);
  choose_constraints(table, *index, plan);
  choose_order(table, *index, plan);
  estimate(plan, *index);
  return SQLITE_OK;
}

int connect(sqlite3* handle, void* data, int /*count*/, const char* const* /*words*/, sqlite3_vtab** table,
            char** /*error*/) {
  const Source& source = *static_cast<const Source*>(data);
  std::vector<std::string_view> columns = columns_of(source.kind);
  // SQLite asks for the rows in order for min() only if it knows that the column is never NULL.
  std::string declaration;
  for (const std::string_view column : columns) {
    declaration.append(declaration.empty() ? "CREATE TABLE x (" : ", ").append(column).append(" ");
    declaration.append(type_of(column))
        .append(is_time(column) && source.kind.always_has_times ? " NOT NULL" : "");
  }
  const int outcome = sqlite3_declare_vtab(handle, (declaration + ")").c_str());
  if (outcome == SQLITE_OK) *table = new VirtualTable{{}, source, std::move(columns)};
  return outcome;
}

sqlite3_module trace_module() {
  sqlite3_module module{};
  module.xConnect = connect;
  module.xBestIndex = make_plan;
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete static_cast<VirtualTable*>(table);
    return SQLITE_OK;
  };
  module.xOpen = [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor{};
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor* cursor, int plan, const char*, int, sqlite3_value** values) {
    return static_cast<Cursor*>(cursor)->start(plan, values);
  };
  module.xNext = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->advance(); };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->at_end ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* handle, sqlite3_context* result, int column) {
    const Cursor& cursor = *static_cast<Cursor*>(handle);
    cursor.rows->give(cursor.plan->slots[column], result);
    return SQLITE_OK;
  };
  module.xRowid = [](sqlite3_vtab_cursor* handle, sqlite3_int64* number) {
    Cursor& cursor = *static_cast<Cursor*>(handle);
    const Result<std::int64_t> rowid = cursor.rows->rowid();
    if (!rowid) return cursor.fail(rowid.error());
    *number = *rowid;
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

void add_virtual_tables(Database& database, const Request& request, IndexedRows& copies) {
  static const sqlite3_module kModule = trace_module();
  for (const TableKind& kind : table_kinds()) {
    sqlite3_create_module_v2(database.handle(), std::string(kind.name).c_str(), &kModule,
                             new Source{request, copies, kind},
                             [](void* source) { delete static_cast<Source*>(source); });
  }
}

}  // namespace schedwhy::exports
