#pragma once

#include "decode/event_builder.hpp"
#include "decode/perf_ring.hpp"

namespace schedwhy {

// Turns the switch records of all cores, in time order, into events.
class PerfThreads {
 public:
  struct Thread {
    Tid pid = 0;
    std::optional<CpuId> cpu;  // where it runs or last ran
    std::string name;
    KernelCounters counters;
    Nanos counted_at = 0;
    bool born = false;  // The thread was created during the recording.
    bool on_core = false;
    bool placed = false;     // It is known whether the thread is on a core.
    bool described = false;  // A snapshot has given the details that the records lack.
    bool in_exec = false;    // The thread has called exec, and the new program is not mapped yet.
    bool hidden = false;     // The kernel has removed the thread's perf events.
    bool may_end_unseen = false;
  };
  // Reads the final details and counters of a thread that has just exited, if they can still be read.
  using ReadExitedThread = std::function<std::optional<ThreadNote>(Tid pid, Tid tid)>;

  PerfThreads(EventBuilder& builder, std::size_t cpu_slots, ReadExitedThread read_exited);

  // Accepts the records of this process from now on, and of all that it starts. Other records are ignored.
  // They come from children that were forked while we attached, which may have events on only some cores.
  void follow(Tid pid) { processes_.insert(pid); }
  // Adds a thread that now has perf events on every core.
  void adopt(Tid pid, Tid tid);
  // Adds a thread that has no perf events, because we may not attach to it.
  void adopt_hidden(TaskReport task);
  void apply(CpuId cpu, const PerfRecord& record);

  // `state` is running, queued, or unknown for a thread that is on no core. It is ignored if a record has
  // already shown where the thread is.
  void snapshot(TaskReport task, std::optional<State> state);
  // Remembers the counters for the thread's exit, when it may be too late to read them.
  void note_counters(Tid tid, Nanos time, const KernelCounters& counters);
  // The thread no longer exists.
  void note_absence(Tid tid, Nanos time);

  const std::unordered_map<Tid, Thread>& living() const { return threads_; }
  bool saw_birth_of(Tid tid) const { return threads_.contains(tid) && threads_.at(tid).born; }
  // Whether a loss has ended since the last call. If so, a new snapshot must find out where the threads are.
  bool take_loss() { return std::exchange(loss_ended_, false); }
  // The processes that the kernel has hidden since the last call.
  std::vector<Tid> take_hidden() { return std::exchange(hidden_, {}); }

 private:
  Thread* find(Tid tid);
  bool may_be_target(Tid pid) const;
  Thread& introduce(CpuId cpu, const PerfRecord& record);
  Tid take_over_leader(CpuId cpu, const PerfRecord& record);
  void switch_in(CpuId cpu, const PerfRecord& record, Thread& thread);
  void switch_out(CpuId cpu, const PerfRecord& record, Thread& thread, SwitchReason reason);
  void fork(CpuId cpu, const PerfRecord& record);
  void exit(CpuId cpu, const PerfRecord& record, Thread& thread);
  void apply_loss(CpuId cpu, const PerfRecord& record);

  EventBuilder* builder_;
  ReadExitedThread read_exited_;
  std::unordered_map<Tid, Thread> threads_;
  std::unordered_set<Tid> processes_;
  std::vector<Tid> current_;          // The thread on each core, or 0 if it is not a target.
  std::vector<PerfRecord> last_out_;  // by core
  std::unordered_set<CpuId> losing_;
  std::vector<Tid> hidden_;
  bool forks_may_be_lost_ = false;
  bool loss_ended_ = false;
};

}  // namespace schedwhy
