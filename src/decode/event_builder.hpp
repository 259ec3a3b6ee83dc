#pragma once

#include <array>
#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "decode/reports.hpp"
#include "event/checkpoint.hpp"
#include "event/make_event.hpp"

namespace schedwhy {

// Turns what the kernel says, in time order, into events. It gives each thread its trace-unique id, follows
// it through exec and tid reuse, and decides whether it is a target.
class EventBuilder {
 public:
  static constexpr Tid kTidLimit = 1 << 22;     // the kernel's PID_MAX_LIMIT
  static constexpr Tid kUnseenTid = kTidLimit;  // in a switch: the source does not show the other side

  explicit EventBuilder(std::size_t cpu_slots);

  // By the pid that the user sees. Processes that a target starts from now on are targets too.
  void add_target(std::uint32_t pid) { wanted_pids_.insert(pid); }
  void set_children_are_targets(bool are) { children_are_targets_ = are; }
  bool children_are_targets() const { return children_are_targets_; }
  void add_target_cgroup(std::string path) { wanted_cgroups_.push_back(std::move(path)); }
  // With a name, only that process's threads of this name.
  void set_recorder(std::vector<std::uint32_t> pids, std::string thread_name = {}) {
    recorder_pids_ = std::move(pids);
    recorder_name_ = std::move(thread_name);
  }
  // Whether a source's tids are those that the user sees, which matters for threads known by tid alone.
  void set_tids_visible(bool visible) { tids_visible_ = visible; }

  // For a capture with no end: the id of a thread that has been dead this long goes to a new one.
  void reuse_ids_after(Nanos delay) { reuse_delay_ = delay; }

  void context_switch(Nanos time, CpuId cpu, Tid prev, Priority prev_priority, std::uint8_t reason, Tid next,
                      Priority next_priority, WaitCall call = WaitCall::unknown);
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

  // One that names no thread of its process counts as lost.
  void mark(const MarkReport& mark);
  void lose_marks(Nanos time, std::uint32_t count) { count_loss(EventKind::marks_lost, time, count); }
  void sample(const SampleReport& sample);
  void lose_samples(Nanos time, std::uint32_t count) { count_loss(EventKind::samples_lost, time, count); }
  // For a source that knows the living thread itself. The report's ids do not matter. Tid 0 is idle.
  void mark_of(Tid tid, const MarkReport& mark, CpuId idle_core = 0);
  void sample_of(Tid tid, const SampleReport& sample);

  // For other tools' files, which say who a thread is in passing. `is_current`: it is on the report's core.
  void identify(TaskReport task, bool is_current);
  void core_begins(Nanos time, CpuId cpu) { emit(make_event(EventKind::core_begins, time, cpu)); }
  // An event that needs no bookkeeping here, about a living thread.
  void pass_on(EventKind kind, Nanos time, Tid tid);

  void settings(TaskReport task);
  // By the ids that the user sees. What is empty stays as it was.
  void sampled_settings(Nanos time, const ThreadInfo& seen);
  void quota(Nanos time, const std::string& cgroup, const QuotaReport& report);
  // `key` stands for the group's queue on that core.
  void throttle_group(Nanos time, CpuId cpu, const std::string& cgroup, std::uint64_t key);
  void unthrottle_group(Nanos time, CpuId cpu, std::uint64_t key);
  // The next period of a SCHED_DEADLINE thread begins. If it has yielded, that wakes it.
  void replenish(Nanos time, Tid tid);
  void steal(Nanos time, CpuId cpu, Nanos covered, Nanos stolen);
  void interrupt(Nanos time, CpuId cpu, Waker which, bool begins);
  // For a source that samples: how long the threads of `task.pid` have run that no sample shows, as the
  // running time in the counters. It becomes a thread with no tid, which the first call starts at zero.
  void unsampled(TaskReport task);
  void end_unsampled(Tid pid, Nanos time);
  // The thread's last wait, from which it is just being woken.
  void was_iowait(Tid tid);

  // What has been reported of a living thread, or null. Too slow for every event.
  const ThreadInfo* info_of(Tid tid);
  // By the ids of a MarkReport. Returns 0 if that process has no such thread.
  Tid find_by_user_ids(std::uint32_t pid, std::uint32_t tid, bool own_tid);
  // By the pid that the user sees: its main thread, or another if that one has exited. Null if none lives.
  const ThreadInfo* thread_of_process(std::uint32_t pid);
  // The same for the process that started it, where the source has said which that is.
  const ThreadInfo* thread_of_parent(std::uint32_t pid);
  // The pid and tid of at most so many.
  std::vector<std::pair<Tid, Tid>> living_targets(std::size_t most) const;
  // When a switch, wake-up or migration last named the thread.
  Nanos last_active(Tid tid);
  // For a source that samples: a marker, which may still be on its way, shows it to be active at that time.
  void note_activity(Tid pid, Tid tid, Nanos time);

  // Raises the time before which no event can come. One that does is moved up to it, and counted.
  void advance(Nanos watermark);
  Batch& batch() { return batch_; }

 private:
  enum class Wait : std::uint8_t { none, queued, throttled, yielded };
  // What every event needs. Outlives the thread, until its tid is reused.
  struct Slot {
    ThreadId id = 0;
    Priority priority;
    bool ended = false;
    bool exiting = false;
    bool on_core = false;
    Wait wait = Wait::none;
    CpuId cpu = 0;  // where it runs or waits, or last ran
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
    Tid parent = 0;
    ThreadId unsampled = 0;
    bool target = false;
    bool deserted = false;  // at the last sweep
  };
  struct Throttle {
    ThrottleKind kind = ThrottleKind::quota;
    CpuId cpu = 0;
    std::uint64_t key = 0;  // but for a quota, the thread that showed it
    std::string cgroup;
  };
  using Page = std::array<Slot, 1024>;

  Slot& slot(Tid tid) {
    constexpr std::size_t kPageSize = std::tuple_size_v<Page>;
    std::unique_ptr<Page>& page = pages_[tid % kTidLimit / kPageSize];
    if (!page) [[unlikely]]
      page = std::make_unique<Page>();
    return (*page)[tid % kPageSize];
  }
  [[gnu::always_inline]] void emit(Event event) {
    if (event.time < batch_.watermark) [[unlikely]] {
      event.time = batch_.watermark;
      ++batch_.late_events;
    }
    batch_.watermark = event.time;
    batch_.events.push_back(event);
  }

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
  // Emits an event that has a note. The report supplies the note, and the event's thread.
  void report(Event event, TaskReport& task);
  void report(EventKind kind, TaskReport& task) { report(make_event(kind, task.time, task.cpu), task); }
  ThreadId take_id(Nanos time);
  void sweep();
  Tid look_up_user_ids(std::uint64_t key);
  Tid find_in_process(std::uint32_t pid);
  bool is_in_target_cgroup(const ThreadInfo& thread) const;
  void count_loss(EventKind kind, Nanos time, std::uint32_t count);
  void begin_wait(Slot& thread, CpuId cpu, Nanos time);
  void follow_throttles(const Event& event, Slot* leaving, const Slot* entering);
  void review_queue(Nanos time, CpuId cpu);
  void review_wait(Slot& thread, Nanos time);
  void emit(Event event, ThreadNote note);

  Batch batch_;
  std::vector<std::unique_ptr<Page>> pages_;  // by tid, so that no event needs a hash lookup
  std::vector<Tid> current_;                  // by core
  std::unordered_map<ThreadId, Living> living_;
  std::unordered_map<Tid, Process> processes_;
  std::unordered_set<std::uint32_t> wanted_pids_;
  std::vector<std::string> wanted_cgroups_;
  std::vector<Throttle> throttles_;
  std::unordered_map<std::uint64_t, Tid> by_user_ids_;
  bool user_ids_stale_ = true;
  std::deque<std::pair<Nanos, ThreadId>> dead_;  // oldest first, where ids are reused
  Nanos reuse_delay_ = 0;
  Nanos next_sweep_ = 0;
  std::vector<std::uint32_t> recorder_pids_;
  std::string recorder_name_;
  ThreadId next_thread_ = kFirstThread;
  std::uint32_t next_process_ = 1;
  std::uint32_t epoch_ = 1;  // rises with each loss
  std::uint32_t snapshot_epoch_ = 1;
  bool first_snapshot_done_ = false;
  bool tids_visible_ = true;
  bool children_are_targets_ = true;
};

}  // namespace schedwhy
