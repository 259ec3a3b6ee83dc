#include "capture/proc/unsampled_time.hpp"

#include "sys/process.hpp"

namespace schedwhy {

void UnsampledTime::read_clocks() {
  for (auto& [pid, process] : processes_) process.clock = process_running_time(pid);
}

void UnsampledTime::add_thread(Tid pid, bool process_is_new) {
  const auto [entry, is_first] = processes_.try_emplace(pid);
  if (!is_first) return;
  entry->second.info.pid = pid;
  entry->second.info.name = "[unsampled threads]";
  if (process_is_new) entry->second.first_clock = 0;
}

void UnsampledTime::describe(const ThreadInfo& thread) {
  const auto process = processes_.find(thread.pid);
  if (process == processes_.end() || thread.cgroup.empty()) return;
  process->second.info.cgroup = thread.cgroup;
  process->second.info.container_pid = thread.container_pid;
}

void UnsampledTime::add_sampled(Tid pid, Nanos running) {
  seen_ += running;
  if (const auto process = processes_.find(pid); process != processes_.end())
    process->second.sampled += running;
}

Nanos UnsampledTime::newly_missed(Tid pid) const {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return 0;
  const Process& process = found->second;
  if (!process.clock || !process.first_clock || process.grew) return 0;
  return std::max<Nanos>(*process.clock - *process.first_clock - process.sampled - process.reported, 0);
}

void UnsampledTime::report(Nanos since) {
  for (auto& [pid, process] : processes_) {
    // The first reading of the clock comes after those of the threads, and the later ones come before. Both
    // keep time that passes in between from seeming to be missed.
    if (!process.first_clock) {
      process.first_clock = process_running_time(pid);
      continue;
    }
    const Nanos missed = process.clock.value_or(0) - *process.first_clock - process.sampled;
    const bool grew_before = std::exchange(process.grew, missed > process.reported);
    if (!process.grew) continue;
    // Report the old total first, so that the growth falls into the last period only.
    if (!grew_before) emit(process, since);
    seen_ += missed - std::exchange(process.reported, missed);
    emit(process, monotonic_now());
  }
}

void UnsampledTime::forget(Tid pid, Nanos time) {
  const auto process = processes_.extract(pid);
  if (process && process.mapped().reported > 0)
    out_->add(time, [pid, time](EventBuilder& builder) { builder.end_unsampled(pid, time); });
}

void UnsampledTime::emit(const Process& process, Nanos time) {
  TaskReport report{time, 0, 0, process.info.pid, 0, {process.info, {}, {}}};
  report.note.counters.running_ns = process.reported;
  out_->add(time, [report = std::move(report)](EventBuilder& builder) { builder.unsampled(report); });
}

}  // namespace schedwhy
