#pragma once

#include "capture/proc/rate_limiter.hpp"
#include "capture/proc/thread_files.hpp"
#include "decode/merge.hpp"
#include "decode/perf_threads.hpp"

namespace schedwhy {

// Gives PerfThreads what perf's records lack: a thread's settings, the kernel's counters, and the state of a
// thread that has not switched yet. Without /proc it supplies what it can.
class ThreadWatch {
 public:
  ThreadWatch(PerfThreads& threads, RareEvents& rare, std::size_t cpu_slots)
      : threads_(&threads), rare_(&rare), cpu_slots_(cpu_slots) {}

  static std::optional<ThreadNote> read_zombie(Tid pid, Tid tid);

  // Adds a thread that has had events on every core since `time`.
  void adopt(Tid pid, Tid tid, Nanos time);
  // Adds a target that we may not attach to. Its threads appear in the trace, with their time marked as
  // hidden.
  void adopt_hidden(Tid pid);
  // Call this at every poll.
  void refresh(Nanos now);
  void snapshot_all();

 private:
  enum class Locate : bool { no, yes };

  // Returns whether /proc shows the thread alive.
  bool snapshot(Tid pid, Tid tid, Locate locate);
  void read_counters();
  void check_absence(Tid pid, Tid tid);

  PerfThreads* threads_;
  RareEvents* rare_;
  std::size_t cpu_slots_;
  std::unordered_map<Tid, ThreadFiles> files_;
  ProcRateLimiter rate_limiter_;
  bool has_proc_ = proc_is_ours();
  bool after_loss_ = false;
};

}  // namespace schedwhy
