#include "capture/proc_task.hpp"

#include "base/descriptor.hpp"
#include "base/strings.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

// Returns the last number of a line like "NSpid: 4121 7", or 0 if the line has only one.
std::uint32_t innermost_id(std::string_view status, std::string_view key) {
  const auto ids = split(find_line(status, key).value_or(""), '\t');
  return ids.size() > 1 ? parse_number<std::uint32_t>(ids.back()).value_or(0) : 0;
}

KernelCounters read_counters(int folder, std::string_view status) {
  KernelCounters counters;
  counters.voluntary = parse_number<std::int64_t>(find_line(status, "voluntary_ctxt_switches:").value_or(""));
  counters.involuntary =
      parse_number<std::int64_t>(find_line(status, "nonvoluntary_ctxt_switches:").value_or(""));
  counters.migrations = find_sched_count(read_small_file("sched", folder).value_or(""), "se.nr_migrations");
  // With its accounting off, an old kernel prints zeros for threads that have certainly run.
  const auto times = parse_proc_schedstat(read_small_file("schedstat", folder).value_or(""));
  if (times && (times->runs > 0 || counters.voluntary.value_or(0) + counters.involuntary.value_or(0) == 0)) {
    counters.running_ns = times->running_ns;
    counters.queued_ns = times->queued_ns;
  }
  return counters;
}

}  // namespace

State ProcTask::known_state() const {
  switch (state) {
    case 'S':
    case 'I': return State::sleeping;
    case 'D': return State::blocked;
    case 'T':
    case 't':
    case 'P': return State::stopped;
    default: return State::unknown;
  }
}

std::optional<ProcTask> read_proc_task(std::uint32_t pid, std::uint32_t tid, WithCounters counters) {
  const std::string path = "/proc/" + std::to_string(pid) + "/task/" + std::to_string(tid);
  const Descriptor folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return std::nullopt;

  ProcTask task;
  ThreadInfo& info = task.report.note.thread;
  const std::string status = read_small_file("status", folder.get()).value_or("");
  if (const auto affinity = CpuSet::parse(find_line(status, "Cpus_allowed_list:").value_or("")))
    info.affinity = *affinity;
  info.container_pid = innermost_id(status, "NStgid:");
  info.container_tid = innermost_id(status, "NSpid:");
  info.cgroup = cpu_cgroup_in(read_small_file("cgroup", folder.get()).value_or(""));
  if (counters == WithCounters::yes) task.report.note.counters = read_counters(folder.get(), status);

  std::optional<ProcStat> stat = parse_proc_stat(read_small_file("stat", folder.get()).value_or(""));
  if (!stat) return std::nullopt;
  task.report.time = monotonic_now();
  task.report.cpu = stat->cpu;
  task.report.tid = info.tid = tid;
  task.report.pid = info.pid =
      parse_number<std::uint32_t>(find_line(status, "Tgid:").value_or("")).value_or(pid);
  task.report.parent_pid = stat->parent_pid;
  info.name = std::move(stat->name);
  info.kernel = stat->kernel_thread;
  info.priority = Priority::of(stat->priority, stat->policy);
  task.state = stat->state;
  return task;
}

}  // namespace schedwhy
