#pragma once

#include "capture/proc/pace.hpp"
#include "capture/proc/thread_files.hpp"
#include "decode/ftrace_tasks.hpp"

namespace schedwhy {

// The kernel's counters of the targets, read now and then: ftrace's exit event has none, and by the time
// that it is decoded only a process's main thread can still be asked.
class LastCounters {
 public:
  // Call it every poll.
  void refresh(Nanos now, const EventBuilder& builder);
  std::optional<FtraceTasks::Counted> of_exited(Tid tid, const ThreadInfo& thread) const;

 private:
  struct Watched {
    ThreadFiles files;
    std::optional<FtraceTasks::Counted> last;
  };

  std::unordered_map<Tid, Watched> watched_;
  Pace pace_;
};

}  // namespace schedwhy
