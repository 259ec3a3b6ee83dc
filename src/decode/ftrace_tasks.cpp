#include "decode/ftrace_tasks.hpp"

namespace schedwhy {
namespace {

constexpr std::uint64_t kCloneThread = 0x10000;
constexpr std::uint64_t kCloneIntoCgroup = 0x200000000;

// Returns 0, which the builder ignores, for a number that cannot be a tid.
Tid tid_in(FtraceField field, FtraceBytes record) {
  const Tid tid = field.word(record);
  return tid < EventBuilder::kTidLimit ? tid : 0;
}

TaskReport report_of(Tid tid, const FtraceTasks::Record& record, std::string_view name) {
  TaskReport task{record.time, record.cpu, tid, 0, 0, {}};
  task.note.thread.tid = tid;
  task.note.thread.name = name;
  return task;
}

}  // namespace

FtraceTasks::FtraceTasks(const FtraceFormat& format, std::size_t cpu_slots, LookUp look_up,
                         LastCounters last_counters)
    : format_(format),
      look_up_(std::move(look_up)),
      last_counters_(std::move(last_counters)),
      comms_(EventBuilder::kTidLimit / kCommsPerPage),
      last_renames_(cpu_slots) {}

void FtraceTasks::decode(FtraceKind kind, const Record& record, EventBuilder& builder) {
  const FtraceBytes bytes = record.bytes;
  switch (kind) {
    case FtraceKind::new_task:
      pending_forks_[tid_in(format_.new_task.pid, bytes)] = {std::string(format_.new_task.comm.text(bytes)),
                                                             format_.new_task.clone_flags.number(bytes)};
      return;
    case FtraceKind::wake_new: return on_wake_new(record, builder);
    case FtraceKind::exec: return on_exec(record, builder);
    case FtraceKind::rename: return on_rename(record, builder);
    case FtraceKind::exit: return on_exit(record, builder);
    default: return;
  }
}

FtraceTasks::Comm& FtraceTasks::comm_of(Tid tid) {
  std::unique_ptr<Comms>& comms = comms_[tid / kCommsPerPage];
  if (comms) return (*comms)[tid % kCommsPerPage];
  // New tids keep coming, so the oldest page is freed. A name that is dropped is simply learned again at the
  // next switch.
  if (const std::size_t oldest =
          std::exchange(recent_pages_[pages_made_++ % recent_pages_.size()], tid / kCommsPerPage);
      pages_made_ > recent_pages_.size()) {
    comms_[oldest].reset();
  }
  comms = std::make_unique<Comms>();
  return (*comms)[tid % kCommsPerPage];
}

void FtraceTasks::learn_name(Tid tid, FtraceField comm, const Record& record, EventBuilder& builder) {
  comm_of(tid) = load_unaligned<Comm>(&record.bytes[comm.offset]);
  const ThreadInfo* known = builder.info_of(tid);
  const std::string_view name = comm.text(record.bytes);
  // /proc has longer names for kernel threads than the events do.
  if (known == nullptr || known->name == name || (known->kernel && known->name.starts_with(name))) return;
  // task_rename fires just before the name changes, so a switch can still show the old one. If that event has
  // a pid, it is trusted over the switches.
  if (known->name.empty() || format_.rename.pid.size == 0)
    builder.rename(report_of(tid, record, name), false);
}

// Adds the details that only /proc has. The name and the priority come from the event, because they may have
// changed since.
void FtraceTasks::add_looked_up(TaskReport& task, Priority priority) const {
  ThreadInfo& info = task.note.thread;
  info.priority = priority;
  std::optional<TaskReport> later = look_up_ ? look_up_(task.tid) : std::nullopt;
  if (!later || (task.pid != 0 && later->pid != task.pid)) return;
  ThreadInfo& found = later->note.thread;
  task.pid = info.pid = later->pid;
  task.parent_pid = later->parent_pid;
  info.container_pid = found.container_pid;
  info.container_tid = found.container_tid;
  info.affinity = std::move(found.affinity);
  info.kernel = found.kernel;
  if (!found.cgroup.empty()) info.cgroup = std::move(found.cgroup);
  if (found.priority.level == priority.level) info.priority = found.priority;
}

// A thread's life starts at sched_wakeup_new and not at task_newtask, because only the former gives its first
// core.
void FtraceTasks::on_wake_new(const Record& record, EventBuilder& builder) {
  const Tid tid = tid_in(format_.wake_new.pid, record.bytes);
  const Tid parent = FtraceFormat::current_of(record.bytes);
  if (const auto birth = pending_forks_.extract(tid)) {
    const std::uint64_t flags = birth.mapped().clone_flags;
    TaskReport child = report_of(tid, record, birth.mapped().name);
    if ((flags & kCloneThread) == 0) child.pid = child.note.thread.pid = tid;
    // The child inherits its cgroup. It inherits its affinity too, but programs often change that at once,
    // and no event would show it.
    const ThreadInfo* origin = builder.info_of(parent);
    if (origin != nullptr && (flags & kCloneIntoCgroup) == 0) child.note.thread.cgroup = origin->cgroup;
    add_looked_up(child, FtraceFormat::priority_of(format_.wake_new.prio.word(record.bytes)));
    comm_of(tid) = {};
    builder.fork(std::move(child), parent);
  }
  const std::uint32_t core = format_.wake_new.target_cpu.word(record.bytes);
  builder.wake_new(record.time, record.cpu, tid, core < last_renames_.size() ? core : record.cpu, parent);
}

void FtraceTasks::on_exec(const Record& record, EventBuilder& builder) {
  const Tid tid = tid_in(format_.exec.pid, record.bytes);
  const Rename& rename = last_renames_[record.cpu];
  TaskReport task = report_of(tid, record, rename.by == tid ? rename.name : "");
  task.pid = task.note.thread.pid = tid;
  task.note.path = format_.exec.filename.text(record.bytes);
  const Tid former_tid = tid_in(format_.exec.old_pid, record.bytes);
  const ThreadInfo* known = builder.info_of(tid);
  add_looked_up(task, known != nullptr && former_tid == tid ? known->priority : Priority());
  builder.exec(std::move(task), former_tid);
}

void FtraceTasks::on_exit(const Record& record, EventBuilder& builder) {
  TaskReport task =
      report_of(tid_in(format_.exit.pid, record.bytes), record, format_.exit.comm.text(record.bytes));
  const ThreadInfo* known = builder.info_of(task.tid);
  const std::optional<Counted> counted =
      last_counters_ && known != nullptr ? last_counters_(task.tid, *known) : std::nullopt;
  if (counted) task.note.counters = counted->counters;
  builder.exit(std::move(task), counted ? std::max<Nanos>(record.time - counted->time, 0) : 0);
}

void FtraceTasks::on_rename(const Record& record, EventBuilder& builder) {
  const Tid current = FtraceFormat::current_of(record.bytes);
  const std::string_view name = format_.rename.newcomm.text(record.bytes);
  if (format_.rename.pid.size == 0) {
    // This kernel does not say which thread was renamed, and one thread can rename another. A later switch or
    // exec will show whose name it is.
    last_renames_[record.cpu] = {current, std::string(name)};
    return;
  }
  const Tid tid = tid_in(format_.rename.pid, record.bytes);
  if (const auto birth = pending_forks_.find(tid); birth != pending_forks_.end()) {
    birth->second.name = name;
  } else {
    builder.rename(report_of(tid, record, name), tid == current);
  }
}

}  // namespace schedwhy
