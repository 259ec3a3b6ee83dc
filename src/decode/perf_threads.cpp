#include "decode/perf_threads.hpp"

namespace schedwhy {
namespace {

using Kind = PerfRecord::Kind;
constexpr Tid kUnseenTid = EventBuilder::kUnseenTid;
// A switch-out and a switch-in that are closer than this are the two halves of one switch.
constexpr Nanos kLongestSwitch = 10 * kMicrosecond;

TaskReport report_of(CpuId cpu, const PerfRecord& record) {
  TaskReport report{record.time, cpu, record.tid, record.pid, 0, {}};
  report.note.thread.pid = record.pid;
  report.note.thread.tid = record.tid;
  report.note.thread.name = record.name.data();
  return report;
}

}  // namespace

PerfThreads::PerfThreads(EventBuilder& builder, std::size_t cpu_slots, ReadExitedThread read_exited)
    : builder_(&builder),
      read_exited_(std::move(read_exited)),
      current_(cpu_slots),
      last_out_(cpu_slots, {.time = -kLongestSwitch}) {}

PerfThreads::Thread* PerfThreads::find(Tid tid) {
  const auto found = threads_.find(tid);
  return found == threads_.end() ? nullptr : &found->second;
}

void PerfThreads::adopt(Tid pid, Tid tid) {
  builder_->add_target(pid);
  threads_[tid].pid = pid;
}

void PerfThreads::adopt_hidden(TaskReport task) {
  adopt(task.pid, task.tid);
  Thread& thread = threads_[task.tid];
  thread.hidden = thread.may_end_unseen = thread.described = true;
  builder_->snapshot(std::move(task), Unseeable::hidden);
}

// After a loss, an unknown process is one whose birth we have missed.
bool PerfThreads::may_be_target(Tid pid) const {
  return processes_.contains(pid) || (forks_may_be_lost_ && builder_->children_are_targets());
}

void PerfThreads::apply(CpuId cpu, const PerfRecord& record) {
  if (record.is_about_loss()) return apply_loss(cpu, record);
  if (record.kind == Kind::fork) return fork(cpu, record);
  Tid former_tid = record.tid;
  Thread* thread = find(record.tid);
  if (thread == nullptr) [[unlikely]] {
    if (!may_be_target(record.pid)) return;
    // A thread can name one that has exited.
    if (record.kind == Kind::rename && record.other != record.tid) return;
    former_tid = take_over_leader(cpu, record);
    thread = former_tid != record.tid ? find(record.tid) : &introduce(cpu, record);
  }

  switch (record.kind) {
    case Kind::switch_in: return switch_in(cpu, record, *thread);
    case Kind::switch_out: return switch_out(cpu, record, *thread, SwitchReason::voluntary);
    case Kind::preempted: return switch_out(cpu, record, *thread, SwitchReason::preempted);
    case Kind::exit: return exit(cpu, record, *thread);
    case Kind::exec:
      thread->name = record.name.data();
      thread->in_exec = losing_.empty();
      thread->described = false;
      return builder_->exec(report_of(cpu, record), former_tid);
    case Kind::rename:
      thread->name = record.name.data();
      return builder_->rename(report_of(cpu, record), record.other == record.tid);
    default: thread->in_exec = false;
  }
}

// Reports a thread whose creation was not seen.
PerfThreads::Thread& PerfThreads::introduce(CpuId cpu, const PerfRecord& record) {
  follow(record.pid);
  adopt(record.pid, record.tid);
  builder_->snapshot(report_of(cpu, record), State::unknown, false);
  return threads_[record.tid];
}

// A thread that calls exec gets the tid of the leader, which has exited. Returns the tid that it had.
Tid PerfThreads::take_over_leader(CpuId cpu, const PerfRecord& record) {
  const Thread* caller = find(current_[cpu]);
  if (record.tid != record.pid || record.kind == Kind::switch_in || caller == nullptr ||
      caller->pid != record.pid) {
    return record.tid;
  }
  auto entry = threads_.extract(current_[cpu]);
  entry.key() = record.tid;
  threads_.insert(std::move(entry));
  return std::exchange(current_[cpu], record.tid);
}

void PerfThreads::switch_in(CpuId cpu, const PerfRecord& record, Thread& thread) {
  if (thread.on_core && current_[cpu] == record.tid) return;  // A snapshot has already reported it there.
  // The two records of one switch carry the times of its start and its end. The kernel charges the time
  // between them to the incoming thread. So do we, but no earlier than the last event emitted for any core.
  const bool same_switch =
      record.time - last_out_[cpu].time < kLongestSwitch && last_out_[cpu].tid != record.tid;
  const Nanos time = same_switch ? builder_->batch().watermark : record.time;
  if (thread.cpu) builder_->migrate(time, cpu, record.tid, *thread.cpu, cpu);
  builder_->context_switch(time, cpu, kUnseenTid, {}, 0, record.tid, {});
  current_[cpu] = record.tid;
  thread.cpu = cpu;
  thread.on_core = thread.placed = true;
}

void PerfThreads::switch_out(CpuId cpu, const PerfRecord& record, Thread& thread, SwitchReason reason) {
  builder_->context_switch(record.time, cpu, record.tid, {}, static_cast<std::uint8_t>(reason), kUnseenTid,
                           {});
  current_[cpu] = 0;
  last_out_[cpu] = record;
  thread.cpu = cpu;
  thread.on_core = false;
  thread.placed = true;
}

void PerfThreads::fork(CpuId cpu, const PerfRecord& record) {
  const Thread* parent = find(record.other);
  if (!may_be_target(record.pid) && (parent == nullptr || !builder_->children_are_targets())) return;
  Thread child;
  child.pid = record.pid;
  child.born = child.placed = true;
  child.may_end_unseen = !losing_.empty();
  if (parent != nullptr) child.name = parent->name;
  follow(record.pid);
  builder_->add_target(record.pid);
  builder_->fork(report_of(cpu, record), parent != nullptr ? record.other : 0);
  builder_->snapshot(report_of(cpu, record), Unseeable::off_core);
  threads_[record.tid] = std::move(child);
}

void PerfThreads::exit(CpuId cpu, const PerfRecord& record, Thread& thread) {
  TaskReport report = report_of(cpu, record);
  // When a thread runs a program that we may not inspect, the kernel closes its events and writes an exit
  // record. Unlike a real exit, that comes before the new program is mapped.
  if (thread.in_exec) {
    hidden_.push_back(record.pid);
    builder_->snapshot(std::move(report), Unseeable::hidden);
    current_[cpu] = 0;
    thread.in_exec = thread.on_core = false;
    thread.hidden = thread.may_end_unseen = true;
    return;
  }
  Nanos age = 0;
  if (std::optional<ThreadNote> last = read_exited_(record.pid, record.tid)) {
    report.note = std::move(*last);
  } else if (thread.counted_at != 0) {
    report.note.counters = thread.counters;
    age = record.time - thread.counted_at;
  }
  builder_->exit(std::move(report), age);
  switch_out(cpu, record, thread, SwitchReason::exit);
  threads_.erase(record.tid);
  // Forget the processes that have ended, or the set would grow without limit.
  // The allowance keeps the rebuild rare.
  constexpr std::size_t kEndedProcessesAllowed = 1000;
  if (processes_.size() > 2 * threads_.size() + kEndedProcessesAllowed) {
    processes_.clear();
    for (const auto& [tid, living] : threads_) processes_.insert(living.pid);
  }
}

void PerfThreads::apply_loss(CpuId cpu, const PerfRecord& record) {
  if (record.kind == Kind::late_loss_count) return builder_->count_unplaced_loss(record.time, record.other);
  if (record.kind == Kind::loss_begin) {
    builder_->loss_begin(record.time, cpu);
    losing_.insert(cpu);
    forks_may_be_lost_ = true;
  } else {
    builder_->loss_end(record.time, cpu,
                       record.kind == Kind::loss_end ? std::optional(record.other) : std::nullopt);
    losing_.erase(cpu);
    loss_ended_ = true;
  }
  current_[cpu] = 0;
  for (auto& [tid, thread] : threads_) {
    thread.in_exec = false;
    thread.name.clear();
    if (thread.on_core && thread.cpu != cpu) continue;
    thread.cpu.reset();
    thread.on_core = thread.placed = false;
    thread.may_end_unseen = true;
  }
}

void PerfThreads::snapshot(TaskReport task, std::optional<State> state) {
  Thread* thread = find(task.tid);
  if (thread == nullptr) return;
  thread->described = true;
  note_counters(task.tid, task.time, task.note.counters);
  // Prefer the name from the records, which report each change at its exact time.
  if (thread->name.empty()) thread->name = task.note.thread.name;
  task.note.thread.name = thread->name;
  if (!state || thread->placed || thread->hidden || !losing_.empty())
    return builder_->snapshot(std::move(task), State::unknown, false);

  // No record has named the thread since its events were opened, so it has been in this state all along.
  thread->placed = true;
  thread->cpu = task.cpu;
  thread->on_core = state == State::running;
  if (thread->on_core) current_[task.cpu] = task.tid;
  if (state == State::unknown) return builder_->snapshot(std::move(task), Unseeable::off_core);
  builder_->snapshot(std::move(task), *state, false);
}

void PerfThreads::note_counters(Tid tid, Nanos time, const KernelCounters& counters) {
  if (Thread* thread = find(tid)) {
    thread->counters = counters;
    thread->counted_at = time;
  }
}

void PerfThreads::note_absence(Tid tid, Nanos time) {
  const Thread* thread = find(tid);
  if (thread == nullptr || !thread->may_end_unseen) return;
  builder_->gone(tid, time);
  threads_.erase(tid);
}

}  // namespace schedwhy
