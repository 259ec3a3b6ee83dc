#include "process/monitor.hpp"

#include <cstring>
#include <ctime>

namespace schedwhy::process {
namespace {

// Rates need two readings. This is the pause between the first two, which delays the first screen.
constexpr timespec kFirstInterval{0, 150 * kMillisecond};

void exchange_columns(TopSettings& settings, std::string_view two_names) {
  const TaskColumns pair = columns_named(two_names);
  const auto other = [&](const Field* field) {
    return field == pair[0].field ? &pair[1] : field == pair[1].field ? &pair[0] : nullptr;
  };
  for (TaskColumn& column : settings.columns) {
    if (const TaskColumn* replacement = other(column.field)) column = *replacement;
  }
  if (const TaskColumn* replacement = other(settings.order.field)) settings.order.field = replacement->field;
}

bool is_idle(const Task& task) {
  const auto starves = [](const Task& thread) { return thread.period.starved.value_or(false); };
  return task.period.cpu_ticks == 0 && task.stat.state != 'R' &&
         std::ranges::none_of(task.members(), starves);
}

}  // namespace

Result<UserFilter> UserFilter::parse(const std::string& text, bool any_id) {
  const bool negated = text.starts_with('!');
  const std::string name = text.substr(negated ? 1 : 0);
  const std::optional<std::uint32_t> uid = find_user(name);
  if (!uid) return Error{"There is no user '" + name + "'. Give a name or a number."};
  return UserFilter{text, *uid, any_id, negated};
}

Result<Nanos> parse_delay(std::string_view text) {
  return parse_duration(text.starts_with('.') ? "0" + std::string(text) : std::string(text));
}

void TopSettings::toggle_command_line() { exchange_columns(*this, "COMMAND,CMDLINE"); }

void TopSettings::toggle_cumulative_time() { exchange_columns(*this, "TIME+,CUMTIME+"); }

Needs Monitor::needs() const {
  Needs needs = needs_of(settings.columns) | settings.order.field->needs;
  if (settings.user) needs |= settings.user->any_id ? need::kStatus : need::kOwner;
  return settings.filter.empty() ? needs : needs | need::kOwner;
}

Result<> Monitor::refresh() {
  shown_.clear();
  if (!table_) {
    table_ = TRY(ProcessTable::open({.pids = settings.pids, .threads = settings.threads, .repeated = true}));
    load_ = SystemLoad::read({});
    TRY(table_->scan(needs() & (need::kTimes | need::kCounts)));
    nanosleep(&kFirstInterval, nullptr);
  }
  needs_read_ = needs();
  threads_read_ = settings.threads;
  load_ = SystemLoad::read(load_);
  all_ = TRY(table_->scan(needs_read_));
  counts_ = {};
  for (const Task* task : all_) counts_.add(task->stat.state);
  arrange();
  return Ok{};
}

Result<> Monitor::follow_settings() {
  if (table_ && (needs() & ~needs_read_) == 0 && settings.threads == threads_read_) {
    arrange();
    return Ok{};
  }
  close_files();
  return refresh();
}

void Monitor::close_files() {
  all_.clear();
  shown_.clear();
  table_.reset();
}

bool Monitor::passes_filters(const Task& task) {
  if (settings.hide_idle && is_idle(task)) return false;
  if (const std::optional<UserFilter>& user = settings.user) {
    const bool matches =
        user->any_id ? std::ranges::count(task.status->users, user->uid) > 0 : task.user == user->uid;
    if (matches == user->negated) return false;
  }
  const std::string& wanted = settings.filter;
  if (wanted.empty() || wanted == std::to_string(task.pid) || wanted == std::to_string(task.tid)) return true;
  const auto holds = [&](const std::string& text) {
    return strcasestr(text.c_str(), wanted.c_str()) != nullptr;
  };
  return holds(task.stat.name) || holds(task.process().stat.name) || wanted == host.user_name(task.user) ||
         std::ranges::any_of(settings.columns, [&](const TaskColumn& column) {
           return column.is_command() && holds(column.text({task, host}));
         });
}

void Monitor::arrange() {
  shown_.clear();
  for (const Task* task : all_) {
    if (passes_filters(*task)) shown_.push_back(task);
  }
  sort_rows(shown_, {&settings.order, 1}, host);
}

TaskColumns Monitor::columns() const {
  TaskColumns columns = settings.columns;
  for (TaskColumn& column : columns) column.least_unit = settings.task_unit;
  return columns;
}

}  // namespace schedwhy::process
