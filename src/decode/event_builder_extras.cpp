// The events that are not the scheduler's own: marks, interrupts, samples of settings and of stolen time.
#include <algorithm>

#include "decode/event_builder.hpp"

namespace schedwhy {
namespace {

// A key with this in place of the tid finds any living thread of the process.
constexpr std::uint32_t kAnyThread = UINT32_MAX;

std::uint64_t user_key(std::uint32_t pid, std::uint32_t tid, bool own_tid) {
  return std::uint64_t{own_tid} << 63 | std::uint64_t{pid} << 32 | tid;
}

std::uint32_t own_tid_of(const ThreadInfo& thread) {
  return thread.container_tid != 0 ? thread.container_tid : thread.tid;
}

}  // namespace

Tid EventBuilder::find_by_user_ids(std::uint32_t pid, std::uint32_t tid, bool own_tid) {
  if (pid == 0 || tid == 0 || tid >= kTidLimit) return 0;
  const ThreadInfo* likely = info_of(tid);
  if (likely != nullptr && likely->pid == pid && (own_tid ? own_tid_of(*likely) : likely->tid) == tid)
    return tid;
  return look_up_user_ids(user_key(pid, tid, own_tid));
}

Tid EventBuilder::look_up_user_ids(std::uint64_t key) {
  if (std::exchange(user_ids_stale_, false)) {
    by_user_ids_.clear();
    for (const auto& [id, living] : living_) {
      by_user_ids_[user_key(living.info.pid, living.info.tid, false)] = living.tid;
      by_user_ids_[user_key(living.info.pid, own_tid_of(living.info), true)] = living.tid;
      by_user_ids_[user_key(living.info.pid, kAnyThread, false)] = living.tid;
    }
  }
  const auto found = by_user_ids_.find(key);
  return found == by_user_ids_.end() ? 0 : found->second;
}

Tid EventBuilder::find_in_process(std::uint32_t pid) {
  const Tid leader = find_by_user_ids(pid, pid, false);
  return leader != 0 || pid == 0 ? leader : look_up_user_ids(user_key(pid, kAnyThread, false));
}

const ThreadInfo* EventBuilder::thread_of_process(std::uint32_t pid) {
  const Tid tid = find_in_process(pid);
  return tid == 0 ? nullptr : info_of(tid);
}

const ThreadInfo* EventBuilder::thread_of_parent(std::uint32_t pid) {
  const auto child = living_.find(slot(find_in_process(pid)).id);
  const auto process = child == living_.end() ? processes_.end() : processes_.find(child->second.pid);
  if (process == processes_.end() || process->second.parent == 0) return nullptr;
  const Tid parent = process->second.parent;
  return tids_visible_ ? thread_of_process(parent) : info_of(parent);
}

void EventBuilder::note_activity(Tid pid, Tid tid, Nanos time) {
  const ThreadInfo* thread = info_of(tid);
  if (thread != nullptr && thread->pid == pid) slot(tid).last_active = std::max(slot(tid).last_active, time);
}

void EventBuilder::unsampled(TaskReport task) {
  const auto found = processes_.find(task.pid);
  if (found == processes_.end()) return;
  Process& process = found->second;
  ThreadInfo& info = task.note.thread;
  info.process = process.id;
  info.target = process.target || is_in_target_cgroup(info);
  if (process.unsampled == 0) {
    process.unsampled = take_id(task.time);
    emit(make_fork_event(task.time, 0, process.unsampled, kUnseen), task.note);
  }
  emit(make_snapshot_event(task.time, 0, process.unsampled, State::unknown, Detail::off_core),
       std::move(task.note));
}

void EventBuilder::end_unsampled(Tid pid, Nanos time) {
  const auto process = processes_.find(pid);
  if (process == processes_.end() || process->second.unsampled == 0) return;
  const ThreadId id = std::exchange(process->second.unsampled, 0);
  emit(make_event(EventKind::gone, time, 0, id));
  if (reuse_delay_ > 0) dead_.emplace_back(batch_.watermark, id);
}

void EventBuilder::mark(const MarkReport& mark) {
  const Tid tid = find_by_user_ids(mark.pid, mark.tid, mark.own_tid);
  if (tid == 0) return lose_marks(mark.time, 1);
  mark_of(tid, mark);
}

void EventBuilder::mark_of(Tid tid, const MarkReport& mark, CpuId idle_core) {
  Event event = make_mark_event(mark.time, slot(tid).cpu, slot(tid).id, mark.kind, mark.origin);
  batch_.attach_text(event, mark.text);
  if (tid == 0) {
    event.thread = kIdle;
    event.cpu = idle_core;
  }
  if (has_value(mark.kind)) batch_.attach_values(event, {&mark.value, 1});
  emit(event);
}

void EventBuilder::sample(const SampleReport& sample) {
  const Tid tid = find_by_user_ids(sample.pid, sample.tid, false);
  // The thread has exited, so there is no wait to explain.
  if (tid == 0 && (sample.flags & kLeavingCore) != 0) return;
  if (tid == 0 && sample.tid != 0) return lose_samples(sample.time, 1);
  sample_of(tid, sample);
}

void EventBuilder::sample_of(Tid tid, const SampleReport& sample) {
  emit(make_sample_event(sample.time, sample.cpu, tid == 0 ? kIdle : slot(tid).id, sample.stack,
                         sample.weight, sample.flags));
}

void EventBuilder::pass_on(EventKind kind, Nanos time, Tid tid) {
  const Slot& thread = slot(tid);
  if (thread.id != 0 && !thread.ended) emit(make_event(kind, time, thread.cpu, thread.id));
}

void EventBuilder::count_loss(EventKind kind, Nanos time, std::uint32_t count) {
  Event* last = batch_.events.empty() ? nullptr : &batch_.events.back();
  if (last != nullptr && last->kind == kind && as_loss(*last).count <= UINT32_MAX - count) {
    *last = make_lost_count_event(kind, last->time, as_loss(*last).count + count);
  } else {
    emit(make_lost_count_event(kind, std::max(time, batch_.watermark), count));
  }
}

void EventBuilder::settings(TaskReport task) {
  if (const ThreadInfo* known = info_of(task.tid); known != nullptr) {
    task.note.thread.name.clear();  // The name is not reliable here, since a rename may be under way.
    report(EventKind::settings, task);
  }
}

void EventBuilder::sampled_settings(Nanos time, const ThreadInfo& seen) {
  const Tid tid = find_by_user_ids(seen.pid, seen.tid, false);
  if (tid == 0) return;
  TaskReport task{time, slot(tid).cpu, tid, 0, 0, {}};
  ThreadInfo& info = task.note.thread;
  info.tid = seen.tid;
  info.affinity = seen.affinity;
  info.cpuset = seen.cpuset;
  info.cgroup = seen.cgroup;
  settings(std::move(task));
}

void EventBuilder::quota(Nanos time, const std::string& cgroup, const QuotaReport& report) {
  const std::array values{static_cast<double>(report.runtime), static_cast<double>(report.period),
                          static_cast<double>(report.throttled), static_cast<double>(report.covered)};
  Event event = make_event(EventKind::quota, time, 0);
  batch_.attach_text(event, cgroup);
  batch_.attach_values(event, values);
  emit(event);
}

void EventBuilder::steal(Nanos time, CpuId cpu, Nanos covered, Nanos stolen) {
  emit(make_steal_event(time, cpu, covered, stolen));
}

void EventBuilder::frequency(Nanos time, CpuId cpu, FrequencyPayload clock) {
  emit(make_frequency_event(time, cpu, clock));
}

void EventBuilder::idle_exit(Nanos time, CpuId cpu, IdleExit exit) {
  emit(make_idle_exit_event(time, cpu, exit));
}

void EventBuilder::firmware(Nanos time, FirmwarePayload sample) { emit(make_firmware_event(time, sample)); }

void EventBuilder::interrupt(Nanos time, CpuId cpu, Waker which, bool begins) {
  emit(make_interrupt_event(time, cpu, which, begins));
}

// The kernel reports an I/O wait during the wake-up, microseconds after the `waking` event. So the `iowait`
// event is inserted before that one.
void EventBuilder::was_iowait(Tid tid) {
  // Even a large machine emits fewer events than this in those microseconds.
  constexpr std::ptrdiff_t kMostBack = 256;
  const ThreadId id = slot(tid).id;
  std::vector<Event>& events = batch_.events;
  const auto oldest = events.rbegin() + std::min(kMostBack, std::ssize(events));
  const auto waking = std::find_if(events.rbegin(), oldest, [id](const Event& event) {
    return event.kind == EventKind::waking && event.thread == id;
  });
  if (waking != oldest)
    events.insert(waking.base() - 1, make_event(EventKind::iowait, waking->time, waking->cpu, id));
}

}  // namespace schedwhy
