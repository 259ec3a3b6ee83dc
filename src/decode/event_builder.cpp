#include "decode/event_builder.hpp"

#include "base/strings.hpp"

namespace schedwhy {

EventBuilder::EventBuilder(std::size_t cpu_slots)
    : pages_(kTidLimit / Page().size()), current_(cpu_slots, kUnseenTid) {}

void EventBuilder::emit(Event event, ThreadNote note) {
  batch_.attach_note(event, std::move(note));
  emit(event);
}

void EventBuilder::advance(Nanos watermark) {
  batch_.watermark = std::max(batch_.watermark, watermark);
  if (reuse_delay_ > 0 && watermark >= next_sweep_) sweep();
}

[[gnu::always_inline]] inline EventBuilder::Slot& EventBuilder::resolve(Tid tid, Nanos time, CpuId cpu) {
  Slot& thread = slot(tid);
  if (thread.id == 0 || thread.ended) [[unlikely]]
    introduce(tid, time, cpu, nullptr);
  thread.last_epoch = epoch_;
  thread.last_active = time;
  return thread;
}

const ThreadInfo* EventBuilder::info_of(Tid tid) {
  if (slot(tid).ended) return nullptr;
  const auto found = living_.find(slot(tid).id);
  return found == living_.end() ? nullptr : &found->second.info;
}

Nanos EventBuilder::last_active(Tid tid) { return slot(tid).last_active; }

// Like `resolve`, for the thread that is running on `cpu`. If an exec has changed its tid, this is where that
// first shows.
[[gnu::always_inline]] inline EventBuilder::Slot& EventBuilder::resolve_current(Tid tid, Nanos time,
                                                                                CpuId cpu) {
  if (current_[cpu] != tid) [[unlikely]]
    follow_exec_swap(current_[cpu], tid);
  return resolve(tid, time, cpu);
}

ThreadId EventBuilder::take_id(Nanos time) {
  if (dead_.empty() || time - dead_.front().first < reuse_delay_) return next_thread_++;
  const ThreadId id = dead_.front().second;
  dead_.pop_front();
  emit(make_event(EventKind::forget, std::max(time, batch_.watermark), 0, id));
  return id;
}

void EventBuilder::create(Tid tid, Nanos time, CpuId cpu) {
  Slot& thread = slot(tid);
  if (thread.id != 0 && !thread.ended) declare_gone(thread, time, cpu);
  thread = {.id = take_id(time), .priority = {}, .last_epoch = epoch_};
  living_[thread.id].tid = tid;
}

// Reports a thread whose creation was not seen.
void EventBuilder::introduce(Tid tid, Nanos time, CpuId cpu, TaskReport* report) {
  const bool tid_is_reused = slot(tid).id != 0;
  create(tid, time, cpu);
  const ThreadId id = slot(tid).id;
  if (report != nullptr) {
    describe(*report);
  } else {
    living_[id].info.process = next_process_++;
    if (tids_visible_) living_[id].info.tid = tid;
  }
  // After a snapshot has listed all threads, an unknown thread must be a new one whose fork was lost.
  const bool older_than_trace = !tid_is_reused && (!first_snapshot_done_ || (!tids_visible_ && epoch_ == 1));
  emit(make_found_event(time, cpu, id, older_than_trace), {living_[id].info, {}, {}});
}

void EventBuilder::end(Slot& thread) {
  thread.ended = true;
  thread.on_core = false;
  living_.erase(thread.id);
  user_ids_stale_ = true;
  if (reuse_delay_ > 0) dead_.emplace_back(batch_.watermark, thread.id);
}

void EventBuilder::declare_gone(Slot& thread, Nanos time, CpuId cpu) {
  emit(make_event(EventKind::gone, time, cpu, thread.id));
  end(thread);
}

// When a thread other than the leader calls exec, the leader exits and the two swap tids. No event says so
// until the exec is done, and either may switch before that. Returns whether this pair is such a case.
bool EventBuilder::follow_exec_swap(Tid one, Tid other) {
  if (one == 0 || other == 0 || one >= kTidLimit || other >= kTidLimit) return false;
  for (const auto& [leader_tid, caller_tid] : {std::pair(one, other), std::pair(other, one)}) {
    Slot& leader = slot(leader_tid);
    Slot& caller = slot(caller_tid);
    if (!(leader.exiting || leader.ended) || caller.id == 0 || caller.ended || caller.exiting) continue;
    LiveThread& living = living_[caller.id];
    if (living.pid != leader_tid) continue;
    living.tid = leader_tid;
    if (leader.id != 0 && !leader.ended) living_[leader.id].tid = caller_tid;
    std::swap(leader, caller);
    for (Tid& tid : current_) tid = tid == one ? other : tid == other ? one : tid;
    return true;
  }
  return false;
}

// Handles a switch to a tid whose thread is already on another core. After an exec has swapped tids, the old
// leader may be running under this one.
void EventBuilder::follow_leader_back_on_core(Tid tid) {
  const Tid leader = living_[slot(tid).id].pid;
  if (leader != tid && !slot(leader).ended) follow_exec_swap(leader, tid);
}

inline void EventBuilder::note_priority(Slot& thread, Priority priority, Nanos time, CpuId cpu) {
  if (priority == thread.priority || priority.level == Priority::kUnknown) [[likely]]
    return;
  if (priority.policy == Priority::kUnknown) {
    if (priority.level == thread.priority.level) return;
    // A move between the real-time and the normal range may have been a change of policy.
    if ((priority.kernel_priority() < Priority::kFirstNormal) ==
        (thread.priority.kernel_priority() < Priority::kFirstNormal)) {
      priority.policy = thread.priority.policy;
    }
  }
  thread.priority = priority;
  living_[thread.id].info.priority = priority;
  emit(make_priority_event(time, cpu, thread.id, priority));
}

void EventBuilder::faults(Nanos time, CpuId cpu, Tid tid, FaultsPayload faults, bool of_any) {
  if (tid == 0) return;
  const ThreadId id = resolve_current(tid, time, cpu).id;
  const auto living = living_.find(id);
  if (of_any || (living != living_.end() && living->second.info.target))
    emit(make_faults_event(time, cpu, id, faults));
}

void EventBuilder::context_switch(Nanos time, CpuId cpu, Tid prev, Priority prev_priority,
                                  std::uint8_t reason, Tid next, Priority next_priority, WaitCall call,
                                  bool at_site) {
  Event event =
      make_switch_event(time, cpu, prev == 0 ? kIdle : kUnseen, next == 0 ? kIdle : kUnseen, reason, call);
  Slot* leaving = nullptr;
  Slot* entering = nullptr;
  bool real_time_waits = false;
  if (prev != 0 && prev != kUnseenTid) {
    leaving = &resolve_current(prev, time, cpu);
    note_priority(*leaving, prev_priority, time, cpu);
    event.thread = leaving->id;
    if (at_site) event.set_site(leaving->site);
    leaving->site_use = !at_site                                     ? SiteUse::none
                        : leaving->site_use == SiteUse::checked_next ? SiteUse::checked
                                                                     : SiteUse::assumed;
    const bool preempted = event.reason() == SwitchReason::preempted;
    real_time_waits = preempted && leaving->priority.is_real_time();
    leaving->on_core = false;
    leaving->wait = preempted                               ? Wait::queued
                    : event.reason() == SwitchReason::yield ? Wait::yielded
                                                            : Wait::none;
    leaving->cpu = cpu;
    if (event.reason() == SwitchReason::exit) end(*leaving);
  }
  if (next != 0 && next != kUnseenTid) {
    if (slot(next).on_core) [[unlikely]]
      follow_leader_back_on_core(next);
    entering = &resolve(next, time, cpu);
    // A deadline thread that had yielded starts as soon as its next period does, unless another deadline
    // thread is on the core. In that case the start of the period is not known.
    if (entering->wait == Wait::yielded && (leaving == nullptr || !leaving->priority.is_deadline()))
        [[unlikely]]
      replenish(time, next);
    entering->on_core = true;
    entering->wait = Wait::none;
    entering->cpu = cpu;
    note_priority(*entering, next_priority, time, cpu);
    event.set_other_thread(entering->id);
  }
  current_[cpu] = next;
  emit(event);
  if (real_time_waits || !throttles_.empty()) [[unlikely]]
    follow_throttles(Event(event), leaving, entering);
}

void EventBuilder::expect_site(Nanos time, CpuId cpu, Tid tid, SiteId site, std::uint32_t holder,
                               bool checked) {
  Slot& thread = resolve_current(tid, time, cpu);
  thread.site = site;
  thread.holder = holder;
  thread.site_use = checked ? SiteUse::checked_next : SiteUse::none;
}

inline void EventBuilder::begin_wait(Slot& thread, CpuId cpu, Nanos time) {
  if (thread.on_core) return;
  if (thread.wait != Wait::throttled) thread.wait = Wait::queued;
  thread.cpu = cpu;
  if (!throttles_.empty()) [[unlikely]]
    review_wait(thread, time);
}

void EventBuilder::waking(Nanos time, CpuId cpu, Tid tid, CpuId last_cpu, Waker waker) {
  if (tid == 0) return;
  if (waker.kind == WakerKind::task) {
    // The idle task never wakes a thread, so the waker was an interrupt that left no event.
    waker = waker.id == 0 ? Waker{WakerKind::interrupt, kUnknownInterrupt}
                          : Waker{WakerKind::task, resolve_current(waker.id, time, cpu).id};
  }
  // For shorter waits, the doubts about a site are not worth an event each.
  constexpr Nanos kShortestQualifiedWait = kMillisecond;
  if (const Slot& asleep = slot(tid);
      time - asleep.last_active >= kShortestQualifiedWait && asleep.site_use != SiteUse::none) [[unlikely]]
    qualify_site(asleep, time, waker);
  Slot& thread = resolve(tid, time, cpu);
  emit(make_waking_event(time, cpu, thread.id, last_cpu, waker));
  begin_wait(thread, last_cpu, time);
}

void EventBuilder::wakeup(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu) {
  if (tid == 0) return;
  emit(make_wakeup_event(time, cpu, resolve(tid, time, cpu).id, queue_cpu));
  begin_wait(slot(tid), queue_cpu, time);
}

void EventBuilder::wake_new(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu, Tid parent) {
  if (tid == 0) return;
  const ThreadId parent_id = parent == 0 ? kUnseen : resolve(parent, time, cpu).id;
  emit(make_wake_new_event(time, cpu, resolve(tid, time, cpu).id, queue_cpu, parent_id));
  begin_wait(slot(tid), queue_cpu, time);
}

void EventBuilder::migrate(Nanos time, CpuId cpu, Tid tid, CpuId from, CpuId to) {
  if (tid == 0 || from == to) return;
  Slot& thread = resolve(tid, time, cpu);
  emit(make_migration_event(time, cpu, thread.id, from, to));
  thread.cpu = to;
  if (!throttles_.empty()) [[unlikely]]
    review_wait(thread, time);
}

bool EventBuilder::is_in_target_cgroup(const ThreadInfo& thread) const {
  return std::ranges::any_of(wanted_cgroups_,
                             [&](const std::string& cgroup) { return is_within(thread.cgroup, cgroup); });
}

// Fills the report's empty fields from what is known of the thread, and stores the result.
void EventBuilder::describe(TaskReport& task) {
  Slot& thread = slot(task.tid);
  LiveThread& living = living_[thread.id];
  const ThreadInfo& known = living.info;
  ThreadInfo& info = task.note.thread;
  if (task.pid == 0) task.pid = living.pid;
  if (info.pid == 0) info.pid = known.pid;
  if (info.name.empty()) info.name = known.comm.empty() ? known.name : known.comm;
  if (!living.given_name.empty() && living.given_name != info.name)
    info.comm = std::exchange(info.name, living.given_name);
  if (info.cgroup.empty()) info.cgroup = known.cgroup;
  if (info.affinity.empty()) info.affinity = known.affinity;
  if (info.cpuset.empty() && info.affinity == known.affinity) info.cpuset = known.cpuset;
  if (info.priority.level == Priority::kUnknown) info.priority = known.priority;
  if (info.container_pid == 0) {
    info.container_pid = known.container_pid;
    info.container_tid = known.container_tid;
  }
  info.kernel = info.kernel || known.kernel;
  info.former_tid = known.former_tid;
  if (known.tid != 0 && info.tid != known.tid) {
    if (thread.exiting || info.tid == 0) {
      info.tid = known.tid;  // An exiting thread loses or swaps its tid, so keep the one that it had.
    } else {
      info.former_tid = known.tid;
    }
  }

  if (task.pid != 0) {
    Process& process = processes_[task.pid];
    if (process.id == 0) {
      process.id = next_process_++;
      const auto parent = processes_.find(task.parent_pid);
      process.parent = task.parent_pid;
      process.target = children_are_targets_ && first_snapshot_done_ && parent != processes_.end() &&
                       parent->second.target;
    }
    if (wanted_pids_.erase(info.pid) != 0) process.target = true;
    info.process = process.id;
    info.target = process.target;
    if (!process.names.title.empty()) info.title = process.names.title;
    if (!process.names.container.empty()) info.container = process.names.container;
    if (!process.names.pod.empty()) info.pod = process.names.pod;
  } else {
    info.process = known.process != 0 ? known.process : next_process_++;
  }
  info.recorder = std::ranges::count(recorder_pids_, info.pid) != 0 &&
                  (recorder_name_.empty() || info.name == recorder_name_);
  info.target = info.target || known.target || is_in_target_cgroup(info);
  living.pid = task.pid;
  user_ids_stale_ = true;
  living.info = info;
}

void EventBuilder::report(Event event, TaskReport& task) {
  Slot& thread = slot(task.tid);
  if (thread.id == 0 || thread.ended) introduce(task.tid, task.time, task.cpu, &task);
  thread.last_epoch = epoch_;
  describe(task);
  const Priority priority = task.note.thread.priority;
  event.thread = thread.id;
  emit(event, std::move(task.note));
  if (event.kind == EventKind::fork || event.kind == EventKind::snapshot) {
    thread.priority = priority;
  } else {
    note_priority(thread, priority, task.time, task.cpu);
  }
}

void EventBuilder::fork(TaskReport child, Tid parent) {
  if (child.tid == 0) return;
  const ThreadId parent_id = parent == 0 ? kUnseen : resolve_current(parent, child.time, child.cpu).id;
  const Slot& thread = slot(child.tid);
  // If a fork is reported late, an earlier event has already introduced the thread, but without its process.
  const bool met_already = thread.id != 0 && !thread.ended && living_[thread.id].pid == 0;
  if (!met_already) create(child.tid, child.time, child.cpu);
  if (is_thread(parent_id) && living_.contains(parent_id)) {
    const LiveThread& origin = living_[parent_id];
    if (origin.pid != 0) child.parent_pid = origin.pid;
    if (child.note.thread.name.empty())
      child.note.thread.name = origin.info.comm.empty() ? origin.info.name : origin.info.comm;
    if (child.pid == 0) {  // The source says only that the child is a thread of its parent's process.
      child.pid = origin.pid;
      child.note.thread.pid = origin.info.pid;
    }
  }
  if (child.pid == child.tid) {
    processes_.erase(child.pid);
    // A child has its parent's command line and cgroup, and may end before anyone can read them.
    if (const auto origin = processes_.find(child.parent_pid);
        is_thread(parent_id) && origin != processes_.end())
      processes_[child.pid].names = ProcessNames(origin->second.names);
  }
  report(make_fork_event(child.time, child.cpu, kUnseen, parent_id), child);
}

void EventBuilder::exec(TaskReport task, Tid former_tid) {
  if (task.tid == 0) return;
  if (former_tid != task.tid && slot(former_tid).id != 0 && !slot(former_tid).ended &&
      !slot(former_tid).exiting) {
    slot(task.tid).exiting = true;  // The leader's exit event may have been lost.
    if (!follow_exec_swap(task.tid, former_tid)) slot(task.tid).exiting = false;
  }
  if (const auto living = living_.find(slot(task.tid).id); living != living_.end()) {
    living->second.given_name.clear();
    if (const auto process = processes_.find(living->second.pid); process != processes_.end())
      process->second.names.title.clear();
  }
  report(EventKind::exec, task);
}

void EventBuilder::rename(TaskReport task, bool by_itself) {
  if (task.tid == 0) return;
  if (by_itself && current_[task.cpu] != task.tid) follow_exec_swap(current_[task.cpu], task.tid);
  if (!slot(task.tid).ended) report(EventKind::rename, task);
}

void EventBuilder::identify(TaskReport task, bool is_current) {
  if (is_current && current_[task.cpu] != task.tid) follow_exec_swap(current_[task.cpu], task.tid);
  const ThreadInfo* known = info_of(task.tid);
  if (known == nullptr) return introduce(task.tid, task.time, task.cpu, &task);
  const ThreadInfo& seen = task.note.thread;
  const bool new_name = !seen.name.empty() && seen.name != known->name;
  if (new_name && !known->name.empty()) return report(EventKind::rename, task);
  if (new_name || (seen.pid != 0 && seen.pid != known->pid))
    report(make_found_event(task.time, task.cpu, kUnseen, true), task);
}

void EventBuilder::exit(TaskReport task, Nanos counters_age) {
  if (task.tid == 0 || slot(task.tid).ended) return;
  const Tid tid = task.tid;
  report(make_exit_event(task.time, task.cpu, kUnseen, counters_age), task);
  slot(tid).exiting = true;
}

std::vector<std::pair<Tid, Tid>> EventBuilder::living_targets(std::size_t most) const {
  std::vector<std::pair<Tid, Tid>> targets;
  for (const auto& [id, living] : living_) {
    if (living.info.target && targets.size() < most) targets.emplace_back(living.pid, living.tid);
  }
  return targets;
}

void EventBuilder::gone(Tid tid, Nanos time) {
  Slot& thread = slot(tid);
  if (thread.id == 0 || thread.ended) return;
  declare_gone(thread, time, 0);
  thread = {};  // The next thread that is listed under this tid is a new one.
}

void EventBuilder::snapshot(TaskReport task, State state, bool iowait) {
  if (task.tid == 0) return;
  const Tid tid = task.tid;
  const Slot& thread = slot(tid);
  // The kernel still lists a thread for a moment after its last switch, so ignore it. After a loss, though,
  // the tid may belong to a new thread whose fork was lost.
  if (thread.ended && thread.last_epoch == epoch_) return;
  // A deadline thread that has yielded looks runnable.
  if (state == State::queued && task.note.thread.priority.is_deadline()) {
    if (thread.wait == Wait::yielded) state = State::sleeping;
    if (thread.wait == Wait::none) state = State::unknown;
  }
  report(make_snapshot_event(task.time, task.cpu, kUnseen, state, iowait ? Detail::iowait : Detail::none),
         task);
  if (state == State::queued) begin_wait(slot(tid), task.cpu, task.time);
  if (state == State::running && current_[task.cpu] == kUnseenTid) {
    slot(tid).cpu = task.cpu;
    current_[task.cpu] = tid;
    slot(tid).on_core = true;
  }
}

void EventBuilder::snapshot(TaskReport task, Unseeable why) {
  if (task.tid == 0 || slot(task.tid).ended) return;
  if (why == Unseeable::hidden && current_[task.cpu] == task.tid) current_[task.cpu] = kUnseenTid;
  const Detail detail = why == Unseeable::hidden ? Detail::hidden : Detail::off_core;
  report(make_snapshot_event(task.time, task.cpu, kUnseen, State::unknown, detail), task);
}

void EventBuilder::end_snapshot(Nanos time, const CpuSet& idle_cores) {
  for (const CpuId cpu : idle_cores.list()) emit(make_event(EventKind::idle_core, time, cpu));
  first_snapshot_done_ = true;
  // A thread that neither an event nor this snapshot has named since the last loss must have ended during
  // that loss.
  std::vector<std::pair<ThreadId, Tid>> gone;
  for (const auto& [id, living] : living_) {
    if (living.info.tid != 0 && slot(living.tid).last_epoch < snapshot_epoch_)
      gone.emplace_back(id, living.tid);
  }
  std::sort(gone.begin(), gone.end());
  for (const auto& [id, tid] : gone) declare_gone(slot(tid), time, 0);
}

void EventBuilder::offline(Nanos time, CpuId cpu) { emit(make_event(EventKind::offline, time, cpu)); }

void EventBuilder::loss_begin(Nanos time, CpuId cpu) {
  current_[cpu] = kUnseenTid;
  emit(make_event(EventKind::loss_begin, time, cpu));
}

void EventBuilder::loss_end(Nanos time, CpuId cpu, std::optional<std::uint32_t> count) {
  ++epoch_;
  emit(make_loss_end_event(time, cpu, count));
}

void EventBuilder::count_unplaced_loss(Nanos time, std::uint32_t count) {
  ++epoch_;
  // The end of a throttle may be among the lost events, so treat all throttles as ended.
  for (const Throttle& throttle : std::exchange(throttles_, {})) review_queue(time, throttle.cpu);
  emit(make_unplaced_loss_event(std::max(time, batch_.watermark), count));
}

}  // namespace schedwhy
