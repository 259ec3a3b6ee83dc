#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

// Parsers for the files of /proc/PID/task/TID. A thread's name is not escaped in `stat` and `sched`, and can
// imitate any field.

namespace schedwhy {

// PF_KTHREAD, in the flags field of `stat`.
constexpr std::uint32_t kKernelThreadFlag = 0x00200000;

struct ProcStat {
  std::string name;
  char state = '?';
  std::uint32_t parent_pid = 0;
  bool kernel_thread = false;
  bool exiting = false;  // or a zombie
  std::uint64_t cpu_ticks = 0;
  std::uint64_t children_cpu_ticks = 0;  // of its reaped children
  int priority = 0;                      // the kernel's: 120 for nice 0
  std::uint64_t start_ticks = 0;
  std::uint64_t stack_start = 0;  // changes at an exec; 0 if we may not know
  CpuId cpu = 0;
  int policy = 0;

  bool operator==(const ProcStat&) const = default;
};
std::optional<ProcStat> parse_proc_stat(std::string_view text);

Nanos from_ticks(std::uint64_t ticks);

struct ProcSchedstat {
  std::int64_t running_ns = 0;
  std::int64_t queued_ns = 0;
  std::int64_t runs = 0;

  bool operator==(const ProcSchedstat&) const = default;
};
std::optional<ProcSchedstat> parse_proc_schedstat(std::string_view text);

// Finds an integer in `sched` by its key, such as "se.nr_migrations".
std::optional<std::int64_t> find_sched_count(std::string_view text, std::string_view key);

// Lists the folders whose names are numbers: the processes in /proc, or the threads in /proc/PID/task.
std::vector<std::uint32_t> list_ids(const std::string& folder);

// Whether this /proc is of our own pid namespace, so that its numbers are ours.
bool proc_is_ours();
bool in_initial_pid_namespace();

}  // namespace schedwhy
