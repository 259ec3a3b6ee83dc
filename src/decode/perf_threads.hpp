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
    bool born = false;  // during the recording
    bool on_core = false;
    bool placed = false;     // whether it is on a core is known
    bool described = false;  // a snapshot has told what the records do not
    bool in_exec = false;    // the new program is not mapped yet
    bool hidden = false;     // the kernel has taken its events away
    bool may_end_unseen = false;
  };
  // The last word on a thread that has exited, where there is one.
  using Autopsy = std::function<std::optional<ThreadNote>(Tid pid, Tid tid)>;

  PerfThreads(EventBuilder& builder, std::size_t cpu_slots, Autopsy autopsy);

  // From now on the records of this process count, and those of all that it starts. Others come from children
  // that were forked while we attached, which may have events on only some cores.
  void follow(Tid pid) { processes_.insert(pid); }
  // A thread that has events on every core by now.
  void adopt(Tid pid, Tid tid);
  // A thread that has no events, since we may not attach to it.
  void adopt_hidden(TaskReport task);
  void apply(CpuId cpu, const PerfRecord& record);

  // `state` is running, queued, or unknown for off core. It counts unless a record has said more.
  void snapshot(TaskReport task, std::optional<State> state);
  // Kept for the thread's exit, when it is too late to ask.
  void note_counters(Tid tid, Nanos time, const KernelCounters& counters);
  // The thread no longer exists.
  void note_absence(Tid tid, Nanos time);

  const std::unordered_map<Tid, Thread>& living() const { return threads_; }
  bool saw_birth_of(Tid tid) const { return threads_.contains(tid) && threads_.at(tid).born; }
  // Whether a loss has ended since the last call, which leaves threads to be placed again.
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
  Autopsy autopsy_;
  std::unordered_map<Tid, Thread> threads_;
  std::unordered_set<Tid> processes_;
  std::vector<Tid> current_;          // by core; 0 for none of ours
  std::vector<PerfRecord> last_out_;  // by core
  std::unordered_set<CpuId> losing_;
  std::vector<Tid> hidden_;
  bool forks_may_be_lost_ = false;
  bool loss_ended_ = false;
};

}  // namespace schedwhy
