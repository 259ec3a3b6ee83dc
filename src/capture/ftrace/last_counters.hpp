#pragma once

#include "capture/proc/rate_limiter.hpp"
#include "capture/proc/thread_files.hpp"
#include "decode/ftrace_tasks.hpp"

namespace schedwhy {

// Reads the kernel's counters of the targets from time to time. ftrace's exit event carries no counters, and
// by the time that we decode it only a process's main thread is still in /proc.
class LastCounters {
 public:
  // Call this at every poll.
  void refresh(Nanos now, const EventBuilder& builder);
  std::optional<FtraceTasks::Counted> of_exited(Tid tid, const ThreadInfo& thread) const;

 private:
  struct Watched {
    ThreadFiles files;
    std::optional<FtraceTasks::Counted> last;
  };

  std::unordered_map<Tid, Watched> watched_;
  ProcRateLimiter rate_limiter_;
};

}  // namespace schedwhy
