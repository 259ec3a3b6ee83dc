#include "capture/ftrace/proc_snapshotter.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {

ProcSnapshotter::ProcSnapshotter(EventStream& stream, const std::vector<FtraceRing>& rings,
                                 const FtraceTasks& tasks, CaptureOptions options)
    : stream_(stream),
      rings_(rings),
      tasks_(tasks),
      options_(std::move(options)),
      sees_all_(read_small_file("/proc/2/stat").has_value()) {}  // pid 2 is kthreadd

bool ProcSnapshotter::is_target(const ThreadInfo& thread) const {
  const auto known_as_target = [this](Tid tid) {
    const ThreadInfo* known = stream_.builder.info_of(tid);
    return known != nullptr && known->target;
  };
  return std::ranges::count(options_.pids, thread.pid) != 0 || known_as_target(thread.tid) ||
         known_as_target(thread.pid) || std::ranges::any_of(options_.cgroups, [&](auto& cgroup) {
           return is_within(thread.cgroup, cgroup);
         });
}

std::optional<ProcSnapshotter::Reading> ProcSnapshotter::read(std::uint32_t pid, std::uint32_t tid) {
  const Nanos since = monotonic_now();
  std::optional<ProcTask> task = read_proc_task(pid, tid, WithCounters::no);
  if (task && is_target(task->report.note.thread)) task = read_proc_task(pid, tid, WithCounters::yes);
  if (!task || task->ended() || task->report.cpu >= rings_.size()) return std::nullopt;

  Reading reading{std::move(*task), since};
  if (reading.task.state == 'R' && rings_[reading.task.report.cpu].silent()) {
    const std::string text =
        read_small_file(fmt::format("/proc/{}/task/{}/schedstat", pid, tid)).value_or("");
    if (const auto times = parse_proc_schedstat(text))
      reading.has_run = times->running_ns > running_ns_.try_emplace(tid, times->running_ns).first->second;
  }
  return reading;
}

// This is called when the stream has reached the moment of the reading.
State ProcSnapshotter::state_of(const Reading& reading) const {
  const ProcTask& task = reading.task;
  const Tid tid = task.report.tid;
  // A wake-up gets its time a little before it shows in /proc, so events this much earlier count as near.
  constexpr Nanos kWakeUpLead = kMillisecond;
  // Events near the reading are more reliable than the reading, so it then leaves the state unknown.
  const Nanos last_active = stream_.builder.last_active(tid);
  const FtraceRing& ring = rings_[task.report.cpu];
  const FtraceRing::Holder holder = ring.holder();
  // A thread that is about to sleep shows as S while it still runs.
  if (holder.tid == tid && (holder.confirmed || task.state == 'R')) return State::running;
  if (last_active >= reading.since - kWakeUpLead) return State::unknown;
  if (task.state != 'R') return task.known_state();
  if (holder.tid) return State::queued;
  // A core without ticks either runs one thread all the time, or is idle while its thread is throttled. The
  // thread's running time grows only in the first case.
  return ring.silent() && reading.has_run && last_active == 0 ? State::running : State::unknown;
}

// `wanted` are the cores that had a runnable thread.
CpuSet ProcSnapshotter::idle_among(const CpuSet& online, const CpuSet& wanted) const {
  CpuSet idle;
  for (const CpuId cpu : online.list()) {
    if (cpu >= rings_.size()) break;
    const FtraceRing& ring = rings_[cpu];
    if (ring.silent() ? sees_all_ && !wanted.contains(cpu) : ring.holder().tid == 0U) idle.add(cpu);
  }
  return idle;
}

Result<> ProcSnapshotter::take(const std::function<Result<>()>& meanwhile) {
  // How long to read /proc before the trace buffers get their turn.
  constexpr Nanos kDrainPeriod = 10 * kMillisecond;
  const Nanos start = monotonic_now();
  stream_.rare.add(start, [](EventBuilder& builder) { builder.begin_snapshot(); });
  CpuSet wanted;
  Nanos next_drain = start + kDrainPeriod;
  for (const std::uint32_t pid : list_ids("/proc")) {
    for (const std::uint32_t tid : list_ids(fmt::format("/proc/{}/task", pid))) {
      std::optional<Reading> reading = read(pid, tid);
      if (!reading) continue;
      if (reading->task.state == 'R') wanted.add(reading->task.report.cpu);
      const Nanos time = reading->task.report.time;
      stream_.rare.add(time, [this, seen = std::move(*reading)](EventBuilder& builder) mutable {
        if (tasks_.is_unborn(seen.task.report.tid)) return;
        const State state = state_of(seen);
        builder.snapshot(std::move(seen.task.report), state, false);
      });
      if (time < next_drain) continue;
      TRY(meanwhile());
      next_drain = monotonic_now() + kDrainPeriod;
    }
  }
  const Nanos end = monotonic_now();
  stream_.rare.add(end, [this, end, wanted, online = online_cpus()](EventBuilder& builder) {
    builder.end_snapshot(end, idle_among(online, wanted));
  });
  return Ok{};
}

}  // namespace schedwhy
