#pragma once

#include "process/ordering.hpp"
#include "process/system_load.hpp"

namespace schedwhy::process {

struct UserFilter {
  // "name", "1000" or "!name".
  static Result<UserFilter> parse(const std::string& text, bool any_id);

  std::string text;
  std::uint32_t uid = 0;
  // The real, saved and filesystem ids match too, and not only the effective one.
  bool any_id = false;
  bool negated = false;
};

// What the flags and keys of top choose.
struct TopSettings {
  static constexpr std::string_view kColumns = "PID,USER,PR,NI,VIRT,RES,SHR,S,%CPU,%MEM,TIME+,COMMAND";
  static constexpr std::string_view kSchedulingColumns = "%QUEUED,PRE/s,MIG/s,CORES";

  // Each of these swaps one column for its alternative, in the sort order too.
  void toggle_command_line();
  void toggle_cumulative_time();

  TaskColumns columns = columns_named(kColumns);
  SortKey order{columns_named("%CPU").front().field, true};
  std::vector<std::uint32_t> pids;
  std::optional<UserFilter> user;
  std::string filter;  // part of a name, a command line that is shown, a user or an id
  Nanos delay = 3 * kSecond;
  bool threads = false;
  bool hide_idle = false;
  bool each_core = false;
  int summary_unit = 1;  // 0 for KiB, 1 for MiB, ...
  int task_unit = 0;
};

// Takes seconds, like "0.5", or a time with a unit.
Result<Nanos> parse_delay(std::string_view text);

// The machine and its tasks from one refresh to the next.
class Monitor {
 public:
  explicit Monitor(TopSettings chosen) : settings(std::move(chosen)) {}

  // The first refresh takes a moment, since rates need two readings.
  Result<> refresh();
  // Call this after the settings have changed. It reads /proc again only if they need something that was not
  // read.
  Result<> follow_settings();
  // Closes the files that are kept open. The next refresh starts again, like the first one.
  void close_files();

  const SystemLoad& load() const { return load_; }
  const TaskCounts& counts() const { return counts_; }
  // The rows are filtered and sorted.
  const Rows& rows() const { return shown_; }
  // Returns the columns of the settings, with the chosen unit for memory.
  TaskColumns columns() const;

  TopSettings settings;
  Host host;

 private:
  Needs needs() const;
  bool passes_filters(const Task& task);
  void arrange();

  std::optional<ProcessTable> table_;
  Needs needs_read_ = 0;
  bool threads_read_ = false;
  SystemLoad load_;
  TaskCounts counts_;
  Rows all_;
  Rows shown_;
};

}  // namespace schedwhy::process
