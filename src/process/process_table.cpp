#include "process/process_table.hpp"

#include "base/unseen_share.hpp"
#include "sys/descriptor_limit.hpp"
#include "sys/proc_thread.hpp"
#include "sys/process.hpp"

namespace schedwhy::process {
namespace {

// These parts cannot change while a process does not run and its `stat` stays the same.
constexpr Needs kStableWhileInactive =
    need::kOwner | need::kMemory | need::kCommandLine | need::kExecutable | need::kTimes | need::kCounts;

std::size_t stat_files_to_keep() {
  return std::clamp(descriptor_budget(), kReservedDescriptors, kMostOpenProcFiles + kReservedDescriptors) -
         kReservedDescriptors;
}

}  // namespace

Result<ProcessTable> ProcessTable::open(ScanPlan plan) {
  std::ranges::sort(plan.pids);
  TaskReader reader = TRY(TaskReader::open(plan.repeated ? stat_files_to_keep() : 0));
  ProcessTable table(std::move(plan), std::move(reader));
  table.has_cpu_clocks_ = proc_is_ours();
  return table;
}

Result<Rows> ProcessTable::scan(Needs needs) {
  const Nanos start = time_since_boot();
  std::map<std::uint32_t, Task> before = std::exchange(processes_, {});
  Rows rows;
  for (const std::uint32_t pid : list_ids("/proc")) {
    if (!plan_.pids.empty() && !std::ranges::binary_search(plan_.pids, pid)) continue;
    auto known = before.extract(pid);
    const auto place = known ? processes_.insert(processes_.end(), std::move(known))
                             : processes_.try_emplace(processes_.end(), pid);
    Task& process = place->second;
    process.pid = process.tid = pid;
    if (!update_process(process, needs)) {
      reader_.forget(process);
      processes_.erase(place);
    } else if (plan_.threads) {
      for (const Task& thread : process.threads) rows.push_back(&thread);
    } else {
      rows.push_back(&process);
    }
  }
  for (auto& gone : before) reader_.forget(gone.second);
  last_scan_ = start;
  if (reader_.failure()) return *reader_.failure();
  return rows;
}

bool ProcessTable::was_inactive(Task& process) const {
  const std::optional<Nanos> before = std::exchange(process.cpu_clock, std::nullopt);
  if (has_cpu_clocks_) process.cpu_clock = process_running_time(process.pid);
  return before && before == process.cpu_clock;
}

// The process's total for the end of a period is read before its threads, and the one for the start of a
// period after them. The time of a thread that runs in between then cannot be mistaken for that of a thread
// that has ended.
void ProcessTable::account_for_ended_threads(Task& process, bool inactive, bool is_first) const {
  Nanos of_living = 0;
  Nanos gained_by_living = 0;
  for (const Task& thread : process.threads) {
    if (!thread.counters.running_ns) return;
    of_living += *thread.counters.running_ns;
    gained_by_living += thread.period.gained.running_ns.value_or(0);
  }
  const Nanos total = process.cpu_clock.value_or(from_ticks(process.stat.cpu_ticks));
  process.running_ns = std::max(total, of_living);
  process.lacks_ended_threads = too_much_unseen(total - of_living, total);
  const Nanos gained = total - (is_first ? 0 : process.cpu_clock_after.value_or(total));
  process.period.lacks_ended_threads = gained > 0 && too_much_unseen(gained - gained_by_living, gained);
  if (plan_.repeated && has_cpu_clocks_)
    process.cpu_clock_after = inactive ? process.cpu_clock : process_running_time(process.pid);
}

void ProcessTable::start_anew(Task& task) {
  reader_.forget(task);
  Task fresh;
  fresh.pid = task.pid;
  fresh.tid = task.tid;
  fresh.owner = task.owner;
  task = std::move(fresh);
}

std::optional<Baseline> ProcessTable::begin_update(Task& task, bool inactive, bool needs_stat) {
  std::optional<Baseline> baseline;
  if (task.read_at > 0) {
    baseline = Baseline::of(task);
    const Stat before = task.stat;
    if (!needs_stat) task.stat = task.process().stat;
    if ((!needs_stat || reader_.read_stat(task)) && task.stat.start_ticks == before.start_ticks) {
      task.known &= inactive && task.stat == before && task.stat.state != 'R' ? kStableWhileInactive : 0;
    } else {
      start_anew(task);  // the id may have a new owner
      baseline.reset();
    }
  }
  if (!baseline) {
    if (!needs_stat) task.stat = task.process().stat;
    if (needs_stat && !reader_.read_stat(task)) return std::nullopt;
    const Nanos birth = from_ticks(task.stat.start_ticks);
    if (!plan_.repeated) {
      baseline = Baseline::at_birth(birth);
    } else if (last_scan_ && birth + from_ticks(1) >= *last_scan_) {
      baseline = Baseline::at_birth(*last_scan_);
      baseline->runnable = false;
    } else {
      baseline.emplace();
    }
  }
  task.read_at = time_since_boot();
  return baseline;
}

bool ProcessTable::update_process(Task& process, Needs needs) {
  const bool sums_times = !plan_.threads && (needs & need::kTimes) != 0;
  const bool inactive = (plan_.repeated || sums_times) && was_inactive(process);
  if (!sums_times) process.cpu_clock_after.reset();
  const std::optional<Baseline> baseline = begin_update(process, inactive, true);
  if (!baseline || !reader_.read(process, plan_.needs_to_choose)) return false;
  if (plan_.wanted && !plan_.wanted(process)) return false;
  if (!reader_.read(process, needs & (plan_.threads ? need::kOfProcess : ~need::kOfThreads))) return false;
  close_period(process, *baseline);
  if (!plan_.threads && (needs & need::kOfThreads) == 0) return true;

  if (!inactive || std::ssize(process.threads) != process.stat.threads) update_list_of_threads(process);
  std::vector<Task>& threads = process.threads;
  for (Task& thread : threads) {
    if (update_thread(thread, needs, inactive)) continue;
    reader_.forget(thread);
    thread.tid = 0;
  }
  std::erase_if(threads, [](const Task& thread) { return thread.tid == 0; });
  if (sums_times) account_for_ended_threads(process, inactive, baseline->counters.running_ns == 0);
  return !threads.empty();
}

void ProcessTable::update_list_of_threads(Task& process) {
  const std::vector<std::uint32_t> tids = process.stat.threads == 1
                                              ? std::vector{process.pid}
                                              : list_ids("/proc/" + std::to_string(process.pid) + "/task");
  if (std::ranges::equal(tids, process.threads, {}, {}, &Task::tid)) return;
  std::vector<Task> before = std::exchange(process.threads, std::vector<Task>(tids.size()));
  std::ranges::sort(before, {}, &Task::tid);
  for (std::size_t i = 0; i < tids.size(); ++i) {
    Task& thread = process.threads[i];
    const auto known = std::ranges::lower_bound(before, tids[i], {}, &Task::tid);
    if (known != before.end() && known->tid == tids[i]) thread = std::move(*known);
    thread.pid = process.pid;
    thread.tid = tids[i];
    thread.owner = &process;
  }
  for (Task& gone : before) reader_.forget(gone);
}

bool ProcessTable::update_thread(Task& thread, Needs needs, bool process_inactive) {
  // In a process's row, the process's `stat` also serves for its only thread.
  const bool needs_stat = plan_.threads || (thread.process().stat.threads > 1 &&
                                            (plan_.repeated || (needs & need::kThreadStat) != 0));
  const std::optional<Baseline> baseline = begin_update(thread, process_inactive, needs_stat);
  if (!baseline || !reader_.read(thread, needs & (plan_.threads ? ~need::kOfProcess : need::kOfThreads)))
    return false;
  close_period(thread, *baseline);
  return true;
}

}  // namespace schedwhy::process
