#include "capture/counters/proc_activity.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "capture/proc/proc_access.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

struct ProcessFaults {
  std::int64_t minor = 0;
  std::int64_t major = 0;
  std::int64_t of_children = 0;
};

std::optional<ProcessFaults> read_faults(std::uint32_t pid) {
  const std::string text = read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const auto rest = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (rest.size() < 11) return std::nullopt;
  // The fields are numbered as in proc(5).
  const auto field = [&rest](int number) { return parse_number<std::int64_t>(rest[number - 3]).value_or(0); };
  return ProcessFaults{field(10), field(12), field(11) + field(13)};
}

CaptureOptions options_for(const std::vector<std::uint32_t>& pids) {
  CaptureOptions options;
  options.pids = pids;
  return options;
}

}  // namespace

ProcActivity::ProcActivity(const std::vector<std::uint32_t>& pids)
    : roots_(pids), finder_(options_for(pids)) {
  activity_.usage.emplace();
  (void)take();
}

void ProcActivity::miss(std::string_view what) {
  activity_.missed = {what == "process" ? Caveat::Kind::process_ended_unread
                                        : Caveat::Kind::thread_ended_unread};
  if (what == "process") activity_.usage_is_whole = false;
}

bool ProcActivity::sample_thread(Thread& thread) {
  if (thread.files.refresh() == ThreadFiles::Change::vanished) return false;
  const KernelCounters& now = thread.files.counters();
  // If the counters went backwards, another thread has called exec and taken over the leader's tid.
  if (now.running_ns < thread.last.running_ns || now.voluntary < thread.last.voluntary) return false;
  const auto growth = [&](std::optional<std::int64_t> KernelCounters::* counter) {
    return std::max<std::int64_t>((now.*counter).value_or(0) - (thread.last.*counter).value_or(0), 0);
  };
  ThreadActivity& sum = thread.growth;
  sum.name = thread.files.stat().name;
  sum.running += growth(&KernelCounters::running_ns);
  sum.queued += growth(&KernelCounters::queued_ns);
  sum.voluntary += growth(&KernelCounters::voluntary);
  sum.involuntary += growth(&KernelCounters::involuntary);
  sum.migrations += growth(&KernelCounters::migrations);
  if (growth(&KernelCounters::running_ns) > 0) sum.cores.add(thread.files.stat().cpu);
  activity_.sees_times = activity_.sees_times && now.queued_ns;
  activity_.sees_migrations = activity_.sees_migrations && now.migrations;
  thread.last = now;
  return true;
}

bool ProcActivity::sample_process(std::uint32_t pid, Process& process) {
  const std::optional<Nanos> before = process_running_time(pid);
  for (const std::uint32_t tid : list_threads(pid)) {
    if (process.threads.contains(tid)) continue;
    Thread thread{{pid, tid, ThreadFiles::Keep::closed}, {}, {}};
    thread.growth.pid = pid;
    thread.growth.tid = tid;
    process.threads.emplace(tid, std::move(thread));
  }
  Nanos of_living = 0;
  for (auto entry = process.threads.begin(); entry != process.threads.end();) {
    Thread& thread = entry->second;
    if (sample_thread(thread)) {
      of_living += thread.last.running_ns.value_or(0);
      ++entry;
      continue;
    }
    thread.growth.cut_short = true;
    activity_.threads.push_back(std::move(thread.growth));
    entry = process.threads.erase(entry);
    miss("thread");
  }
  const std::optional<Nanos> after = process_running_time(pid);
  const std::optional<ProcessFaults> faults = read_faults(pid);
  if (!before || !after || !faults) return false;

  // A thread that started and ended between two readings still adds to its process's running time. A process
  // that did so adds to its parent's count of children's page faults.
  if (activity_.sees_times && *before - of_living > process.most_of_ended) miss("thread");
  process.most_of_ended = *after - of_living;
  if (std::exchange(process.children_faults, faults->of_children) != faults->of_children) miss("process");

  const ProcessUsage last = std::exchange(process.last, {*after, faults->minor, faults->major});
  activity_.usage->running += *after - last.running;
  activity_.usage->minor_faults += faults->minor - last.minor_faults;
  activity_.usage->major_faults += faults->major - last.major_faults;
  return true;
}

void ProcActivity::sample() {
  finder_.refresh(monotonic_now());
  for (const std::uint32_t pid : std::vector(finder_.processes().begin(), finder_.processes().end())) {
    if (sample_process(pid, processes_[pid])) continue;
    miss("process");
    processes_.erase(pid);
    finder_.forget(pid);
  }
}

void ProcActivity::refresh() {
  std::size_t threads = 0;
  for (const auto& [pid, process] : processes_) threads += process.threads.size();
  if (rate_limiter_.due(monotonic_now())) rate_limiter_.run(threads, [this] { sample(); });
}

Activity ProcActivity::take() {
  sample();
  for (auto& [pid, process] : processes_) {
    if (std::ranges::find(roots_, pid) == roots_.end()) activity_.has_survivors = true;
    for (auto& [tid, thread] : process.threads) {
      ThreadActivity next;
      next.pid = pid;
      next.tid = tid;
      next.name = thread.growth.name;
      activity_.threads.push_back(std::exchange(thread.growth, std::move(next)));
    }
  }
  Activity next;
  next.source = "proc";
  next.cores_caveat = {Caveat::Kind::cores_sampled};
  next.usage.emplace();
  next.usage_is_whole = true;
  return std::exchange(activity_, std::move(next));
}

}  // namespace schedwhy
