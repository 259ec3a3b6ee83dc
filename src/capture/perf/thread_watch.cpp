#include "capture/perf/thread_watch.hpp"

#include "capture/proc/proc_access.hpp"
#include "capture/proc_task.hpp"
#include "sys/perf_event.hpp"

namespace schedwhy {

std::optional<ThreadNote> ThreadWatch::read_zombie(Tid pid, Tid tid) {
  // Only a leader stays in /proc as a zombie. If its tid shows a living thread, another thread has taken that
  // tid by calling exec.
  if (tid != pid || !proc_is_ours()) return std::nullopt;
  std::optional<ProcTask> task = read_proc_task(pid, tid, WithCounters::yes);
  if (!task || !task->ended()) return std::nullopt;
  // cgroup v1 shows every zombie in the root group, which is not where it ran.
  task->report.note.thread.cgroup.clear();
  return std::move(task->report.note);
}

void ThreadWatch::adopt(Tid pid, Tid tid, Nanos time) {
  // If the thread has ended, its exit record may have come before `time`, and we would never see it end.
  if (has_ended(pid, tid)) return;
  rare_->add(time, [threads = threads_, pid, tid](EventBuilder&) { threads->adopt(pid, tid); });
  snapshot(pid, tid, Locate::yes);
}

void ThreadWatch::adopt_hidden(Tid pid) {
  for (const Tid tid : list_threads(pid)) {
    std::optional<ProcTask> task = read_proc_task(pid, tid, WithCounters::yes);
    if (!task || task->ended() || task->report.cpu >= cpu_slots_) continue;
    const Nanos time = task->report.time;
    rare_->add(time, [threads = threads_, report = std::move(task->report)](EventBuilder&) {
      threads->adopt_hidden(report);
    });
  }
}

void ThreadWatch::refresh(Nanos now) {
  after_loss_ = threads_->take_loss() || after_loss_;
  if (!rate_limiter_.due(now)) return;
  rate_limiter_.run(threads_->living().size(),
                    [this] { std::exchange(after_loss_, false) ? snapshot_all() : read_counters(); });
}

void ThreadWatch::snapshot_all() {
  for (const auto& [tid, thread] : threads_->living()) {
    const Locate locate = thread.placed || thread.hidden ? Locate::no : Locate::yes;
    if (!snapshot(thread.pid, tid, locate) && thread.may_end_unseen) check_absence(thread.pid, tid);
  }
}

bool ThreadWatch::snapshot(Tid pid, Tid tid, Locate locate) {
  std::optional<ProcTask> task = has_proc_ ? read_proc_task(pid, tid, WithCounters::yes) : std::nullopt;
  if (!task || task->report.cpu >= cpu_slots_) return false;
  std::optional<State> state;
  if (const auto on_core = locate == Locate::yes ? is_on_core(tid) : std::nullopt)
    state = *on_core ? State::running : task->state == 'R' ? State::queued : State::unknown;
  if (task->ended()) task->report.note.thread.cgroup.clear();
  const Nanos time = task->report.time = monotonic_now();
  rare_->add(time, [threads = threads_, report = std::move(task->report), state](EventBuilder&) {
    threads->snapshot(report, state);
  });
  return !task->ended();
}

void ThreadWatch::read_counters() {
  const auto& living = threads_->living();
  std::erase_if(files_, [&living](const auto& entry) { return !living.contains(entry.first); });
  for (const auto& [tid, thread] : living) {
    if (!thread.described && snapshot(thread.pid, tid, Locate::no)) continue;
    // The files are not kept open, because the perf events need the descriptors.
    ThreadFiles& files = files_.try_emplace(tid, thread.pid, tid, ThreadFiles::Keep::closed).first->second;
    if (has_proc_ && files.refresh() != ThreadFiles::Change::vanished && !files.stat().exiting) {
      const Nanos time = monotonic_now();
      rare_->add(time, [threads = threads_, tid = tid, time, counters = files.counters()](EventBuilder&) {
        threads->note_counters(tid, time, counters);
      });
      continue;
    }
    if (thread.may_end_unseen) check_absence(thread.pid, tid);
    files_.erase(tid);
  }
}

void ThreadWatch::check_absence(Tid pid, Tid tid) {
  // A thread that is still exiting may yet write its last record.
  const auto task = has_proc_ ? read_proc_task(pid, tid, WithCounters::no) : std::nullopt;
  if (task ? !task->ended() : !has_ended(pid, tid)) return;
  const Nanos time = monotonic_now();
  rare_->add(time, [threads = threads_, tid, time](EventBuilder&) { threads->note_absence(tid, time); });
}

}  // namespace schedwhy
