#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "event/checkpoint.hpp"

namespace schedwhy {

// A thread as a source names it. Reused by the kernel, changed by exec, and 0 for idle.
using Tid = std::uint32_t;

// What a source learned about a thread from a rare event or a snapshot.
struct TaskReport {
  Nanos time = 0;
  CpuId cpu = 0;
  Tid tid = 0;
  Tid pid = 0;
  Tid parent_pid = 0;
  ThreadNote note;  // the builder fills in `process`, `former_tid`, `target` and `recorder`
};

// Turns what the kernel says, in time order, into events. It gives each thread its trace-unique id, follows
// it through exec and tid reuse, and decides whether it is a target.
class EventBuilder {
 public:
  static constexpr Tid kTidLimit = 1 << 22;     // the kernel's PID_MAX_LIMIT
  static constexpr Tid kUnseenTid = kTidLimit;  // in a switch: the source does not show the other side

  explicit EventBuilder(std::size_t cpu_slots);

  // By the pid that the user sees. Processes that a target starts from now on are targets too.
  void add_target(std::uint32_t pid) { wanted_pids_.insert(pid); }
  void add_target_cgroup(std::string path) { wanted_cgroups_.push_back(std::move(path)); }
  void set_recorder(std::uint32_t pid) { recorder_pid_ = pid; }
  // Whether a source's tids are those that the user sees, which matters for threads known by tid alone.
  void set_tids_visible(bool visible) { tids_visible_ = visible; }

  void context_switch(Nanos time, CpuId cpu, Tid prev, Priority prev_priority, std::uint8_t reason, Tid next,
                      Priority next_priority);
  // For a task, the waker's id is a Tid.
  void waking(Nanos time, CpuId cpu, Tid tid, CpuId last_cpu, Waker waker);
  void wakeup(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu);
  void wake_new(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu, Tid parent);
  void migrate(Nanos time, CpuId cpu, Tid tid, CpuId from, CpuId to);

  void fork(TaskReport child, Tid parent);
  void exec(TaskReport task, Tid former_tid);
  void rename(TaskReport task, bool by_itself);
  // `counters_age` is how long before the exit the report's counters were read.
  void exit(TaskReport task, Nanos counters_age = 0);
  // For a thread that has ended with no last switch to show it.
  void gone(Tid tid, Nanos time);

  void begin_snapshot() { snapshot_epoch_ = epoch_; }
  void snapshot(TaskReport task, State state, bool iowait);
  void snapshot(TaskReport task, Unseeable why);
  // After the last thread of a snapshot that missed no running thread of `idle_cores`.
  void end_snapshot(Nanos time, const CpuSet& idle_cores);

  void offline(Nanos time, CpuId cpu);

  void loss_begin(Nanos time, CpuId cpu);
  void loss_end(Nanos time, CpuId cpu, std::optional<std::uint32_t> count);
  // For events that were lost at some time before, on some core.
  void count_unplaced_loss(Nanos time, std::uint32_t count);

  // What has been reported of a living thread, or null. Too slow for every event.
  const ThreadInfo* info_of(Tid tid);
  // The pid and tid of at most so many.
  std::vector<std::pair<Tid, Tid>> living_targets(std::size_t most) const;
  // When a switch, wake-up or migration last named the thread.
  Nanos last_active(Tid tid);

  // Raises the time before which no event can come. One that does is moved up to it, and counted.
  void advance(Nanos watermark);
  Batch& batch() { return batch_; }

 private:
  // What every event needs. Outlives the thread, until its tid is reused.
  struct Slot {
    ThreadId id = 0;
    Priority priority;
    bool ended = false;
    bool exiting = false;
    bool on_core = false;
    std::uint32_t last_epoch = 0;
    Nanos last_active = 0;
  };
  struct Living {
    Tid tid = 0;
    Tid pid = 0;  // 0 until the source has described the thread
    ThreadInfo info;
  };
  struct Process {
    std::uint32_t id = 0;
    bool target = false;
  };
  using Page = std::array<Slot, 1024>;

  Slot& slot(Tid tid);
  Slot& resolve(Tid tid, Nanos time, CpuId cpu);
  Slot& resolve_current(Tid tid, Nanos time, CpuId cpu);
  void introduce(Tid tid, Nanos time, CpuId cpu, TaskReport* report);
  void create(Tid tid, Nanos time, CpuId cpu);
  void end(Slot& thread);
  void declare_gone(Slot& thread, Nanos time, CpuId cpu);
  bool follow_exec_swap(Tid one, Tid other);
  void follow_leader_back_on_core(Tid tid);
  void note_priority(Slot& thread, Priority priority, Nanos time, CpuId cpu);
  void describe(TaskReport& task);
  void report(EventKind kind, TaskReport& task, std::uint32_t other = 0, std::uint8_t detail = 0);
  void emit(Event event);
  void emit(Event event, ThreadNote note);

  Batch batch_;
  std::vector<std::unique_ptr<Page>> pages_;  // by tid, so that no event needs a hash lookup
  std::vector<Tid> current_;                  // by core
  std::unordered_map<ThreadId, Living> living_;
  std::unordered_map<Tid, Process> processes_;
  std::unordered_set<std::uint32_t> wanted_pids_;
  std::vector<std::string> wanted_cgroups_;
  std::uint32_t recorder_pid_ = 0;
  ThreadId next_thread_ = kFirstThread;
  std::uint32_t next_process_ = 1;
  std::uint32_t epoch_ = 1;  // rises with each loss
  std::uint32_t snapshot_epoch_ = 1;
  bool first_snapshot_done_ = false;
  bool tids_visible_ = true;
};

}  // namespace schedwhy
