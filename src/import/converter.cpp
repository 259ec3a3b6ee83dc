#include "import/converter.hpp"

#include "event/interrupts.hpp"

namespace schedwhy::imports {
namespace {

using Kind = ForeignEvent::Kind;
constexpr Tid kUnseenTid = EventBuilder::kUnseenTid;
// A core's first event can follow a wake-up by this much without anything being missed.
constexpr Nanos kRecorderStartSkew = kMillisecond;

bool is_tid(Tid tid) { return tid != 0 && tid < EventBuilder::kTidLimit; }

// No file format says which threads are the kernel's, so the usual ones are recognised by name. Their long
// sleeps are idle time, and must not be reported as stalls.
bool is_kernel_threads_name(std::string_view name) {
  constexpr std::string_view kStarts[] = {"kworker/",  "ksoftirqd/", "migration/",  "rcu_",
                                          "rcuc/",     "rcub/",      "rcuo",        "cpuhp/",
                                          "watchdog/", "irq/",       "ktimers/",    "idle_inject/",
                                          "kswapd",    "kcompactd",  "khugepaged",  "jbd2/",
                                          "kthreadd",  "sugov:",     "usb-storage", "dmcrypt_write",
                                          "mmcqd/",    "scsi_eh_"};
  return std::ranges::any_of(kStarts, [name](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

Converter::Converter(ForeignTrace& trace, const ImportPlan& plan)
    : trace_(trace),
      plan_(plan),
      builder_(trace.info.cpu_slots),
      wake_cpus_(trace.info.cpu_slots),
      cores_(trace.info.cpu_slots) {
  builder_.batch().stacks = trace.stacks;
  if (plan.has_local_ids) translator_.emplace(trace, plan.by_tracepoints);
  if (trace.info.sees.other_threads) cores_to_begin_ = trace.info.online.list();
  std::ranges::sort(cores_to_begin_, std::greater(),
                    [&](CpuId cpu) { return trace.cores[cpu].first_switch; });
}

void Converter::take(std::span<const ForeignEvent> events) {
  if (translator_) events = translator_->translate(events);
  take_settled(plan_.infers_queues ? wake_cpus_.pass(events) : events);
}

void Converter::take_settled(std::span<const ForeignEvent> events) {
  for (const ForeignEvent& event : events) {
    if (event.time >= next_begin_) [[unlikely]]
      begin_cores(event.time);
    time_ = std::clamp(event.time, trace_.range.start - 1, trace_.range.end);
    take(event);
  }
}

void Converter::finish() {
  take_settled(wake_cpus_.pass({}));
  if (!plan_.misses_cores) return;
  threads_.each([&](Tid tid, const Thread& thread) {
    if (thread.met && thread.is_off_core()) lose_sight_of(tid);
  });
}

// If a waiting thread turns up on another core than the one it was last on, it must have run on a core that
// was not recorded.
inline void Converter::check_expected_cpu(const Thread& thread, Tid tid, std::uint32_t cpu) {
  if (plan_.misses_cores && thread.is_off_core() && thread.cpu != cpu) lose_sight_of(tid);
}

// In a file without sched_migrate_task, this makes up a migration when an event shows the thread on a new
// core.
inline void Converter::see_on_core(Thread& thread, Tid tid, CpuId event_cpu, CpuId cpu) {
  const std::optional<CpuId> last = std::exchange(thread.last_seen_on, cpu);
  const Sight& sees = trace_.info.sees;
  if (last && !sees.migrations && !sees.lacks_cores) builder_.migrate(time_, event_cpu, tid, *last, cpu);
}

void Converter::begin_cores(Nanos time) {
  for (; !cores_to_begin_.empty(); cores_to_begin_.pop_back()) {
    const CpuId cpu = cores_to_begin_.back();
    next_begin_ = trace_.cores[cpu].first_switch;
    if (next_begin_ > time || next_begin_ == kEndOfTime) return;
    time_ = next_begin_;
    builder_.core_begins(time_, cpu);
    // A thread that was queued on this core long before its events begin may have run there unseen.
    threads_.each([&](Tid tid, const Thread& thread) {
      if (thread.state == RunState::woken && thread.cpu == cpu && time_ - thread.since > kRecorderStartSkew)
        lose_sight_of(tid);
    });
  }
  next_begin_ = kEndOfTime;
}

inline void Converter::take(const ForeignEvent& event) {
  const Sight& sees = trace_.info.sees;
  switch (event.kind) {
    case Kind::context_switch: return on_switch(event);
    case Kind::switch_record: return on_switch_record(event);
    case Kind::waking:
    case Kind::wakeup:
    case Kind::wake_new: return on_wake(event);
    case Kind::migrate:
      if (sees.migrations && !pending_forks_.contains(event.tid)) {
        Thread& thread = meet(event.tid, event.name, event.cpu, false);
        check_expected_cpu(thread, event.tid, event.other);
        builder_.migrate(time_, event.cpu, event.tid, event.other, event.arg);
        if (thread.state == RunState::woken || thread.state == RunState::preempted)
          join_queue(thread, event.tid, event.arg);
      }
      return;
    case Kind::birth: return on_birth(event);
    case Kind::exec: return on_exec(event);
    case Kind::exit: return on_exit(event);
    case Kind::rename:
      if (const auto birth = pending_forks_.find(event.tid); birth != pending_forks_.end()) {
        birth->second.name = event.name;
      } else if (!threads_[event.tid].exiting) {
        meet(event.tid, event.name, event.cpu, event.other == event.tid);
      }
      return;
    case Kind::process:
      threads_[event.tid].pid = event.other;
      if (threads_[event.tid].met) builder_.identify(report_of(event.tid, 0), false);
      return;
    case Kind::iowait: return on_iowait(event);
    case Kind::enter:
    case Kind::leave: return on_interrupt(event);
    case Kind::frequency:
      if (!sees.frequency || event.other >= trace_.info.cpu_slots) return;
      return builder_.frequency(time_, static_cast<CpuId>(event.other),
                                {static_cast<Megahertz>(event.arg), FrequencyOrigin::set});
    case Kind::marker: return on_text(event);
    case Kind::sample:
      if (event.tid == 0 && (event.more & kLeavingCore) != 0) return;
      if (event.tid != 0) meet(event.tid, 0, event.cpu, false);
      return builder_.sample_of(event.tid, {.time = time_,
                                            .cpu = event.cpu,
                                            .flags = static_cast<std::uint8_t>(event.more),
                                            .stack = event.other,
                                            .weight = event.arg});
    case Kind::samples_lost: return builder_.lose_samples(time_, event.arg);
    case Kind::loss_begin:
    case Kind::loss_end:
      // Any core can set the clock of another, and the change may be among the lost events.
      for (std::uint32_t cpu = 0; sees.frequency && cpu < trace_.info.cpu_slots; ++cpu)
        builder_.frequency(time_, static_cast<CpuId>(cpu), {0, FrequencyOrigin::set});
      return on_loss(event);
    case Kind::note: return;
  }
}

inline Converter::Thread& Converter::meet(Tid tid, NameId name, CpuId cpu, bool is_current) {
  Thread& thread = threads_[tid];
  if (!thread.met || (name != 0 && name != thread.name)) [[unlikely]]
    introduce(tid, name, cpu, is_current);
  return thread;
}

TaskReport Converter::report_of(Tid tid, CpuId cpu) {
  const Thread& thread = threads_[tid];
  TaskReport task{time_, cpu, tid, thread.pid, 0, {}};
  task.note.thread.tid = tid;
  task.note.thread.pid = thread.pid;
  task.note.thread.name = trace_.name(thread.name);
  task.note.thread.kernel = is_kernel_threads_name(task.note.thread.name);
  return task;
}

void Converter::introduce(Tid tid, NameId name, CpuId cpu, bool is_current) {
  Thread& thread = threads_[tid];
  const auto birth = pending_forks_.extract(tid);
  if (birth) {
    const ForeignEvent& born = birth.mapped();
    thread.name = born.name;
    if (born.arg != 0) thread.pid = born.arg;
    if (born.more != 0 && is_tid(born.other)) thread.pid = threads_[born.other].pid;
  }
  if (name != 0) thread.name = name;
  if (!thread.met && !thread.lived_before) {
    const ForeignTrace::Thread& listed = trace_.threads[tid];
    if (thread.pid == 0) thread.pid = listed.pid;
    if (thread.name == 0 && !birth) thread.name = listed.listed_name;
  }
  thread.met = true;
  if (!birth) return builder_.identify(report_of(tid, cpu), is_current);
  const Tid parent = birth.mapped().other;
  const bool knows_parent = is_tid(parent) && threads_[parent].met;
  TaskReport child = report_of(tid, birth.mapped().cpu);
  if (thread.name == 0 && knows_parent) thread.name = threads_[parent].name;
  // Given a parent but no pid, the builder would assume that the child is a thread of the parent's process.
  builder_.fork(std::move(child), knows_parent && (thread.pid != 0 || birth.mapped().more != 0) ? parent : 0);
}

// Whether the file follows this thread. A recording of chosen threads also names those that they switch to,
// but shows nothing else of them.
bool Converter::is_shown(Tid tid) {
  return !trace_.per_task || !plan_.by_tracepoints || trace_.threads[tid].was_current;
}

inline void Converter::on_switch(const ForeignEvent& event) {
  if (!plan_.by_tracepoints) return;
  const Tid prev = event.tid == CommonFields::kUnknownTid ? cores_[event.cpu].current : event.tid;
  SwitchReason reason = trace_.states.reason(event.arg);
  if (!trace_.info.sees.wakeups && reason != SwitchReason::preempted && reason != SwitchReason::exit)
    reason = SwitchReason::voluntary;
  if (plan_.sees_arrivals) [[likely]]
    return switch_threads(event, prev, reason, event.other);
  switch_threads(event, prev, reason, is_shown(event.other) ? event.other : kUnseenTid);
  if (reason == SwitchReason::preempted && is_tid(prev)) lose_sight_of(prev);
}

void Converter::on_switch_record(const ForeignEvent& event) {
  if (!plan_.by_records) return;
  const Tid prev = event.tid == CommonFields::kUnknownTid ? cores_[event.cpu].current : event.tid;
  const SwitchReason reason = is_tid(prev) && threads_[prev].exiting              ? SwitchReason::exit
                              : event.arg != 0 && !trace_.info.sees.lacks_reasons ? SwitchReason::preempted
                                                                                  : SwitchReason::voluntary;
  // An exiting thread loses its id before its last switch. So the first switch after its exit counts as its
  // last, and later ones count as unseen.
  const auto seen = [this](Tid tid) {
    return is_tid(tid) && threads_[tid].lived_before && !threads_[tid].met && !pending_forks_.contains(tid)
               ? kUnseenTid
               : tid;
  };
  switch_threads(event, seen(prev), reason, seen(event.other));
}

inline void Converter::switch_threads(const ForeignEvent& event, Tid prev, SwitchReason reason, Tid next) {
  const bool has_names = event.kind == Kind::context_switch;
  Core& core = cores_[event.cpu];
  if (is_tid(prev)) {
    Thread& thread = meet(prev, has_names ? event.name : 0, event.cpu, true);
    if (std::exchange(thread.will_wait_for_io, false) && reason == SwitchReason::block)
      reason = SwitchReason::iowait;
    thread.last_seen_on = thread.cpu = event.cpu;
    thread.state = reason == SwitchReason::preempted ? RunState::preempted : RunState::asleep;
    if (reason == SwitchReason::exit) thread = {.lived_before = true};
  } else {
    if (prev != 0) prev = kUnseenTid;
    // In a whole system's recording, a switch counts even if the file does not say who left.
    reason = prev == 0 || trace_.per_task ? SwitchReason::preempted : SwitchReason::voluntary;
  }
  if (is_tid(next)) {
    Thread& thread = meet(next, has_names ? event.more >> 8 : 0, event.cpu, false);
    thread.state = RunState::on_core;
    see_on_core(thread, next, event.cpu, event.cpu);
  }
  const auto priority = [has_names](std::uint32_t level) {
    return has_names ? Priority{static_cast<std::uint8_t>(level)} : Priority();
  };
  builder_.context_switch(time_, event.cpu, prev, priority(event.priority), static_cast<std::uint8_t>(reason),
                          next, priority(event.more));
  core.current = next;
  core.interrupts.clear();
}

Waker Converter::interrupt_as_waker(Waker which) const {
  const std::vector<InterruptName>& names = trace_.info.interrupts;
  const auto known = std::ranges::find(names, which.id, &InterruptName::number);
  if (which.kind != WakerKind::interrupt || known == names.end()) return which;
  if (is_timer_interrupt(known->name)) return {WakerKind::timer, 0};
  // On Arm, an IPI only completes a wake-up that began on another core, so it is not the waker.
  return known->name == "IPI" ? Waker() : which;
}

inline Waker Converter::waker_of(const ForeignEvent& event) {
  const Core& core = cores_[event.cpu];
  if (!core.interrupts.empty() && event.context != Context::task)
    return interrupt_as_waker(core.interrupts.back());
  if (event.context == Context::interrupt) return {WakerKind::interrupt, kUnknownInterrupt};
  if (event.context == Context::softirq) return {WakerKind::softirq, kUnknownInterrupt};
  const Tid current = event.other == CommonFields::kUnknownTid ? core.current : event.other;
  if (current >= kUnseenTid) return {};
  if (current != 0) meet(current, 0, event.cpu, true);
  return {WakerKind::task, current};
}

void Converter::lose_sight_of(Tid tid) {
  builder_.pass_on(EventKind::out_of_sight, time_, tid);
  threads_[tid].state = RunState::unknown;
}

inline void Converter::join_queue(Thread& thread, Tid tid, CpuId cpu) {
  thread.cpu = cpu;
  thread.since = time_;
  if (trace_.cores[cpu].first == kEndOfTime) [[unlikely]]
    lose_sight_of(tid);
}

inline void Converter::on_wake(const ForeignEvent& event) {
  if (!trace_.info.sees.wakeups) return;
  const auto cpu = static_cast<CpuId>(event.more != 0 ? event.more - 1 : event.arg);
  const Waker waker = event.kind == Kind::wakeup && plan_.has_waking ? Waker() : waker_of(event);
  if (event.kind == Kind::wake_new && !pending_forks_.contains(event.tid)) {
    ForeignEvent birth = event;
    birth.other = waker.kind == WakerKind::task ? waker.id : CommonFields::kUnknownTid;
    birth.arg = birth.more = 0;
    on_birth(birth);
  }
  Thread& thread = meet(event.tid, event.name, event.cpu, false);
  if (thread.state != RunState::on_core) see_on_core(thread, event.tid, event.cpu, cpu);
  if (event.kind == Kind::wake_new) {
    builder_.wake_new(time_, event.cpu, event.tid, cpu, waker.kind == WakerKind::task ? waker.id : 0);
  } else if (event.kind == Kind::waking || !plan_.has_waking) {
    // A thread can be woken twice only if it ran in between, so the file has missed that run.
    if (thread.state == RunState::woken || (plan_.misses_cores && thread.state == RunState::preempted))
      lose_sight_of(event.tid);
    if (event.kind == Kind::waking) check_expected_cpu(thread, event.tid, event.arg);
    builder_.waking(time_, event.cpu, event.tid, cpu, waker);
    last_wake_ = time_;
  }
  if (event.kind == Kind::wakeup) builder_.wakeup(time_, event.cpu, event.tid, cpu);
  if (thread.state == RunState::on_core || thread.state == RunState::preempted) return;
  thread.state = RunState::woken;
  join_queue(thread, event.tid, cpu);
}

// Up to three events report one fork, and each gives only a part of it. This merges them.
void Converter::on_birth(const ForeignEvent& event) {
  const Tid parent = event.other == CommonFields::kUnknownTid ? cores_[event.cpu].current : event.other;
  if (is_tid(parent) && parent != event.tid && is_shown(parent)) meet(parent, 0, event.cpu, false);
  const auto [place, is_new] = pending_forks_.try_emplace(event.tid, event);
  ForeignEvent& birth = place->second;
  birth.other = parent;
  if (event.name != 0) birth.name = event.name;
  if (event.arg != 0) birth.arg = event.arg;
  birth.more |= event.more;
  Thread& thread = threads_[event.tid];
  if (is_new) thread = {.lived_before = thread.lived_before || thread.met};
}

void Converter::on_exec(const ForeignEvent& event) {
  Thread& thread = threads_[event.tid];
  if (event.other != event.tid && threads_[event.other].met) {
    thread.met = true;
    thread.exiting = false;
    threads_[event.other] = {.lived_before = true};
  }
  thread.pid = event.tid;
  meet(event.tid, 0, event.cpu, false);
  TaskReport task = report_of(event.tid, event.cpu);
  task.note.path = trace_.name(event.arg);
  builder_.exec(std::move(task), event.other);
}

void Converter::on_exit(const ForeignEvent& event) {
  const bool by_record = event.arg != 0;
  if ((by_record && !threads_[event.tid].met) || !is_shown(event.tid)) return;
  Thread& thread = meet(event.tid, event.name, event.cpu, false);
  if (!std::exchange(thread.exiting, true)) builder_.exit(report_of(event.tid, event.cpu));
  // In a recording of chosen threads, the exit is the thread's last record, so its last switch is made up
  // here.
  if (by_record && plan_.by_records && trace_.per_task && thread.state != RunState::asleep) {
    ForeignEvent last = event;
    last.kind = Kind::switch_record;
    if (trace_.info.sees.lacks_cores) last.cpu = trace_.threads[event.tid].made_up_cpu.value_or(0);
    switch_threads(last, event.tid, SwitchReason::exit, kUnseenTid);
  }
}

// Depending on the kernel, an I/O wait is reported as the thread goes to sleep, or just after it is woken.
void Converter::on_iowait(const ForeignEvent& event) {
  Thread& thread = threads_[event.tid];
  if (!thread.met || !trace_.info.sees.iowait) return;
  if (thread.state == RunState::on_core) thread.will_wait_for_io = true;
  if (thread.state == RunState::asleep) builder_.pass_on(EventKind::iowait, time_, event.tid);
  if (thread.state == RunState::woken) builder_.was_iowait(event.tid);
}

void Converter::on_interrupt(const ForeignEvent& event) {
  // Interrupts never nest this deep. The limit is for files in which some ends are missing.
  constexpr std::size_t kDeepest = 8;
  std::vector<Waker>& open = cores_[event.cpu].interrupts;
  const Waker which{static_cast<WakerKind>(event.arg), event.other};
  const bool begins = event.kind == Kind::enter;
  // If the file has only the starts of interrupts, they cannot be used.
  if (trace_.count(Kind::leave) == 0) return;
  open.erase(std::ranges::find(open, which), open.end());
  if (begins && open.size() < kDeepest) open.push_back(which);
  if (trace_.info.sees.interrupts && which.kind != WakerKind::timer)
    builder_.interrupt(time_, event.cpu, which, begins);
}

void Converter::on_text(const ForeignEvent& event) {
  const Tid on_core = cores_[event.cpu].current;
  // If the marker's writer is on no core, its id must be from its own pid namespace. The real writer is then
  // the thread on this core.
  const bool has_local_tid =
      event.ids != Ids::global && is_tid(on_core) && threads_[event.tid].state != RunState::on_core;
  const Tid tid = event.tid == CommonFields::kUnknownTid || has_local_tid ? on_core : event.tid;
  if (tid >= kUnseenTid) return builder_.lose_marks(time_, 1);
  if (tid != 0) meet(tid, 0, event.cpu, false);
  MarkReport mark = atrace_.read(tid, trace_.text_of(event));
  mark.time = time_;
  builder_.mark_of(tid, mark, event.cpu);
}

// Two buffers of one core can lose events at the same time, so losses can nest.
void Converter::on_loss(const ForeignEvent& event) {
  Core& core = cores_[event.cpu];
  const std::optional<std::uint32_t> count = event.other != 0 ? std::optional(event.arg) : std::nullopt;
  if (event.kind == Kind::loss_begin) {
    if (core.losses++ == 0) builder_.loss_begin(time_, event.cpu);
  } else if (--core.losses == 0) {
    builder_.loss_end(time_, event.cpu, count);
  } else {
    builder_.count_unplaced_loss(time_, count.value_or(1));
  }
  core.current = CommonFields::kUnknownTid;
  core.interrupts.clear();
  atrace_.forget();
}

}  // namespace schedwhy::imports
