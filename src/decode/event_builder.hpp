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
  static constexpr Tid kTidLimit = 1 << 22;  // the kernel's PID_MAX_LIMIT
  // In a switch, this stands for a side that the source does not show.
  static constexpr Tid kUnseenTid = kTidLimit;

  explicit EventBuilder(std::size_t cpu_slots);

  // `pid` is in the recorder's pid namespace. Processes that a target starts from now on are targets too.
  void add_target(std::uint32_t pid) { wanted_pids_.insert(pid); }
  void set_children_are_targets(bool are) { children_are_targets_ = are; }
  bool children_are_targets() const { return children_are_targets_; }
  void add_target_cgroup(std::string path) { wanted_cgroups_.push_back(std::move(path)); }
  // Says which processes are the recorder's own. With a name, only their threads of that name are.
  void set_recorder(std::vector<std::uint32_t> pids, std::string thread_name = {}) {
    recorder_pids_ = std::move(pids);
    recorder_name_ = std::move(thread_name);
  }
  // Says whether the source's tids are those of the recorder's pid namespace. If so, they can be shown for a
  // thread of which nothing else is known.
  void set_tids_visible(bool visible) { tids_visible_ = visible; }

  // Lets a new thread take the id of one that has been dead for `delay`. Without this, an endless capture
  // would use more and more memory.
  void reuse_ids_after(Nanos delay) { reuse_delay_ = delay; }

  void context_switch(Nanos time, CpuId cpu, Tid prev, Priority prev_priority, std::uint8_t reason, Tid next,
                      Priority next_priority, WaitCall call = WaitCall::unknown, bool at_site = false);
  // Gives the site of the thread's next switch with `at_site`. Later ones are assumed to be at the same site.
  // `holder` is a tid in the thread's own pid namespace, or 0. `checked` is false if the site is assumed too.
  void expect_site(Nanos time, CpuId cpu, Tid tid, SiteId site, std::uint32_t holder, bool checked);
  // Call it just before the switch in which the thread leaves. It ignores a thread that is no target, unless
  // `of_any` is set.
  void faults(Nanos time, CpuId cpu, Tid tid, FaultsPayload faults, bool of_any);
  // If the waker is a task, its id here is a Tid, and not yet a ThreadId.
  void waking(Nanos time, CpuId cpu, Tid tid, CpuId last_cpu, Waker waker);
  void wakeup(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu);
  void wake_new(Nanos time, CpuId cpu, Tid tid, CpuId queue_cpu, Tid parent);
  void migrate(Nanos time, CpuId cpu, Tid tid, CpuId from, CpuId to);

  void fork(TaskReport child, Tid parent);
  void exec(TaskReport task, Tid former_tid);
  void rename(TaskReport task, bool by_itself);
  // `counters_age` is how long before the exit the report's counters were read.
  void exit(TaskReport task, Nanos counters_age = 0);
  // Reports a thread that has ended without a last switch to show it.
  void gone(Tid tid, Nanos time);

  void begin_snapshot() { snapshot_epoch_ = epoch_; }
  void snapshot(TaskReport task, State state, bool iowait);
  void snapshot(TaskReport task, Unseeable why);
  // Call this after a snapshot's last thread. `idle_cores` are those on which the snapshot would have seen
  // any running thread.
  void end_snapshot(Nanos time, const CpuSet& idle_cores);

  void offline(Nanos time, CpuId cpu);

  void loss_begin(Nanos time, CpuId cpu);
  void loss_end(Nanos time, CpuId cpu, std::optional<std::uint32_t> count);
  // Reports events that were lost at an unknown earlier time, on an unknown core.
  void count_unplaced_loss(Nanos time, std::uint32_t count);

  // A mark whose tid is not a thread of its process counts as lost.
  void mark(const MarkReport& mark);
  void lose_marks(Nanos time, std::uint32_t count) { count_loss(EventKind::marks_lost, time, count); }
  void sample(const SampleReport& sample);
  void lose_samples(Nanos time, std::uint32_t count) { count_loss(EventKind::samples_lost, time, count); }
  void wait_site(const WaitReport& report);
  // Finds the switch in this batch at which a sample of `time` was taken, or returns null. The switch has
  // been reported by now, with a time just before the sample's or, if `is_later`, just after it.
  Event* find_switch(Tid tid, CpuId cpu, Nanos time, bool is_later);
  // Completes a switch from `find_switch`. With an unknown call, it keeps the one that it has.
  void give_site(Event& left, Tid tid, SiteId site, WaitCall call);
  // Reports that an interrupt found the thread on its core at exactly this time. If the kernel left out the
  // switch that brought it back from a preemption, this ends the gap.
  void found_running(Nanos time, Tid tid);
  void run_sample(Nanos time, Tid tid, SiteId site, Nanos covered, bool spins);
  // Call it just before the `waking`.
  void wake_sample(Nanos time, Tid waker, Tid woken, SiteId site);
  void drop_stacks(Nanos time, std::uint32_t count) { count_loss(EventKind::stacks_dropped, time, count); }
  // The site that the thread's last wait had, and whether that was checked.
  std::pair<SiteId, bool> last_site(Tid tid) {
    return {slot(tid).site, slot(tid).site_use == SiteUse::checked};
  }
  // The last site of each living thread that has one.
  std::vector<SiteId> sites_in_use();
  // Gives a thread the name that its runtime has for it. The ids are as in a MarkReport.
  void name_thread(Nanos time, std::uint32_t pid, std::uint32_t tid, bool own_tid, const std::string& name);
  // The names hold for all threads of the process, and the title only until its next exec.
  void name_process(Nanos time, std::uint32_t pid, const ProcessNames& names);
  // These are for a source that already knows the thread, so the ids in the report are ignored. Tid 0 is the
  // idle task.
  void mark_of(Tid tid, const MarkReport& mark, CpuId idle_core = 0);
  void sample_of(Tid tid, const SampleReport& sample);

  // Reports a thread's name or process, which other tools' files reveal in passing. `is_current` means that
  // the thread is running on the report's core.
  void identify(TaskReport task, bool is_current);
  void core_begins(Nanos time, CpuId cpu) { emit(make_event(EventKind::core_begins, time, cpu)); }
  // Emits an event about a living thread, of a kind that has no fields and changes nothing in the builder.
  void pass_on(EventKind kind, Nanos time, Tid tid);

  void settings(TaskReport task);
  // `seen` has the ids of the recorder's pid namespace. A setting that is empty in it stays as it was.
  void sampled_settings(Nanos time, const ThreadInfo& seen);
  void quota(Nanos time, const std::string& cgroup, const QuotaReport& report);
  // `key` identifies the cgroup's run queue on that core.
  void throttle_group(Nanos time, CpuId cpu, const std::string& cgroup, std::uint64_t key);
  void unthrottle_group(Nanos time, CpuId cpu, std::uint64_t key);
  // The next period of a SCHED_DEADLINE thread begins. If it has yielded, that wakes it.
  void replenish(Nanos time, Tid tid);
  void steal(Nanos time, CpuId cpu, Nanos covered, Nanos stolen);
  void frequency(Nanos time, CpuId cpu, FrequencyPayload clock);
  void idle_exit(Nanos time, CpuId cpu, IdleExit exit);
  void firmware(Nanos time, FirmwarePayload sample);
  void interrupt(Nanos time, CpuId cpu, Waker which, bool begins);
  // For a source that samples /proc. The report's counters give the running time of process `task.pid` that
  // none of its sampled threads accounts for. That time goes to a made-up thread with no tid, whose counters
  // start at zero with the first call.
  void unsampled(TaskReport task);
  void end_unsampled(Tid pid, Nanos time);
  // Reports that the wait from which the thread is just being woken was for I/O.
  void was_iowait(Tid tid);

  // Returns what is known of a living thread, or null. It is too slow to call for every event.
  const ThreadInfo* info_of(Tid tid);
  // Finds a thread by the ids in a MarkReport. Returns 0 if that process has no such thread.
  Tid find_by_user_ids(std::uint32_t pid, std::uint32_t tid, bool own_tid);
  // Returns the main thread of a process, or another of its threads if that one has exited, or null. `pid` is
  // in the recorder's pid namespace.
  const ThreadInfo* thread_of_process(std::uint32_t pid);
  // Returns a thread of the process's parent, if the source has said which process that is.
  const ThreadInfo* thread_of_parent(std::uint32_t pid);
  // Returns the pid and tid of up to `most` living targets.
  std::vector<std::pair<Tid, Tid>> living_targets(std::size_t most) const;
  // When a switch, wake-up or migration last named the thread.
  Nanos last_active(Tid tid);
  // For a source that samples /proc: records that a marker showed the thread to be active at `time`. The
  // marker itself may be reported later.
  void note_activity(Tid pid, Tid tid, Nanos time);

  // Promises that no more events will come from before `watermark`. One that does come is given that time,
  // and counted as late.
  void advance(Nanos watermark);
  Batch& batch() { return batch_; }

 private:
  enum class Wait : std::uint8_t { none, queued, throttled, yielded };
  // How the thread's present wait relates to `Slot::site`.
  enum class SiteUse : std::uint8_t { none, assumed, checked, checked_next };
  // The part of a thread's state that the frequent events need. It stays after the thread has ended, until
  // its tid is reused.
  struct Slot {
    ThreadId id = 0;
    Priority priority;
    bool ended = false;
    bool exiting = false;
    bool on_core = false;
    Wait wait = Wait::none;
    CpuId cpu = 0;  // The core where it runs or waits, or where it last ran.
    std::uint32_t last_epoch = 0;
    Nanos last_active = 0;
    SiteId site = kNoSite;
    std::uint32_t holder : 24 = 0;  // As given to `expect_site`.
    SiteUse site_use : 8 = SiteUse::none;
  };
  struct LiveThread {
    Tid tid = 0;
    Tid pid = 0;  // 0 until the source has described the thread
    ThreadInfo info;
    std::string given_name;  // by its runtime
  };
  struct Process {
    std::uint32_t id = 0;
    Tid parent = 0;
    ThreadId unsampled = 0;
    bool target = false;
    bool has_no_threads = false;  // The process had no living thread at the last sweep.
    ProcessNames names;
  };
  struct Throttle {
    ThrottleKind kind = ThrottleKind::quota;
    CpuId cpu = 0;
    // For a quota, the cgroup's run queue. Otherwise, the thread whose switch revealed the throttle.
    std::uint64_t key = 0;
    std::string cgroup;
  };
  using Page = std::array<Slot, 1024>;

  [[gnu::noinline]] static void allocate(std::unique_ptr<Page>& page) { page = std::make_unique<Page>(); }
  [[gnu::always_inline]] Slot& slot(Tid tid) {
    constexpr std::size_t kPageSize = std::tuple_size_v<Page>;
    std::unique_ptr<Page>& page = pages_[tid % kTidLimit / kPageSize];
    if (!page) [[unlikely]]
      allocate(page);
    return (*page)[tid % kPageSize];
  }
  [[gnu::always_inline]] void emit(const Event& event) {
    if (event.time < batch_.watermark) [[unlikely]] {
      ++batch_.late_events;
    } else {
      batch_.watermark = event.time;
    }
    // A copy of the whole event would use wide loads, which stall on the narrow stores that have just made
    // it.
    Event& stored = batch_.events.emplace_back();
    stored.time = batch_.watermark;
    stored.kind = event.kind;
    stored.detail = event.detail;
    stored.cpu = event.cpu;
    stored.thread = event.thread;
    stored.other = event.other;
    stored.arg = event.arg;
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
  void report_names(Nanos time, Tid tid);
  void qualify_site(const Slot& thread, Nanos time, Waker waker);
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
  std::vector<std::unique_ptr<Page>> pages_;  // Indexed by tid, so that no event needs a hash lookup.
  std::vector<Tid> current_;                  // by core
  std::unordered_map<ThreadId, LiveThread> living_;
  std::unordered_map<Tid, Process> processes_;
  std::unordered_set<std::uint32_t> wanted_pids_;
  std::vector<std::string> wanted_cgroups_;
  std::vector<Throttle> throttles_;
  std::unordered_map<std::uint64_t, Tid> by_user_ids_;
  bool user_ids_stale_ = true;
  std::deque<std::pair<Nanos, ThreadId>> dead_;  // The dead threads whose ids will be reused, oldest first.
  Nanos reuse_delay_ = 0;
  Nanos next_sweep_ = 0;
  std::vector<std::uint32_t> recorder_pids_;
  std::string recorder_name_;
  ThreadId next_thread_ = kFirstThread;
  std::uint32_t next_process_ = 1;
  std::uint32_t epoch_ = 1;  // This goes up by one with each loss of events.
  std::uint32_t snapshot_epoch_ = 1;
  bool first_snapshot_done_ = false;
  bool tids_visible_ = true;
  bool children_are_targets_ = true;
};

}  // namespace schedwhy
