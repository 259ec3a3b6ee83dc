#pragma once

#include <functional>
#include <map>

#include "process/period.hpp"
#include "process/task_reader.hpp"

namespace schedwhy::process {

using Rows = std::vector<const Task*>;

struct ScanPlan {
  std::vector<std::uint32_t> pids = {};  // all, if empty
  // Chooses among those processes. Nothing more is read of the ones that it rejects.
  std::function<bool(const Task&)> wanted = {};
  Needs needs_to_choose = 0;
  bool threads = false;   // one row for each thread
  bool repeated = false;  // rates are from one scan to the next
};

// The processes in /proc. Those that vanish while they are read are left out.
class ProcessTable {
 public:
  static Result<ProcessTable> open(ScanPlan plan);

  // The rows are in the order of /proc, and stay valid until the next scan.
  Result<Rows> scan(Needs needs);

 private:
  ProcessTable(ScanPlan plan, TaskReader reader) : plan_(std::move(plan)), reader_(std::move(reader)) {}

  bool update_process(Task& process, Needs needs);
  bool update_thread(Task& thread, Needs needs, bool process_inactive);
  void update_list_of_threads(Task& process);
  // Reads `stat`, and forgets whatever may have changed. Returns nullopt if the task has gone.
  std::optional<Baseline> begin_update(Task& task, bool inactive, bool needs_stat);
  // Whether none of its threads has run since the scan before.
  bool was_inactive(Task& process) const;
  // Call this after the threads have been read. `is_first` means that the period is the process's whole life.
  void account_for_ended_threads(Task& process, bool inactive, bool is_first) const;
  void start_anew(Task& task);

  ScanPlan plan_;
  TaskReader reader_;
  bool has_cpu_clocks_ = false;
  std::optional<Nanos> last_scan_;
  std::map<std::uint32_t, Task> processes_;
};

}  // namespace schedwhy::process
