#pragma once

#include <map>

#include "capture/proc/process_finder.hpp"
#include "capture/proc/rate_limiter.hpp"
#include "capture/proc/thread_files.hpp"
#include "event/counting.hpp"

namespace schedwhy {

// Measures how the kernel's own totals in /proc grow. Unlike the proc source, it reads them at exactly the
// moments that the caller chooses. It also notices when a thread or process has ended between two readings,
// which loses its totals.
class ProcActivity {
 public:
  // Counts from now on, for these processes and all that they start.
  explicit ProcActivity(const std::vector<std::uint32_t>& pids);

  // Call this at every poll, to find new threads and to sample their cores.
  void refresh();
  // Returns the activity since the last call, or since the start.
  Activity take();

 private:
  struct Thread {
    ThreadFiles files;
    KernelCounters last;
    ThreadActivity growth;
  };
  struct Process {
    std::map<std::uint32_t, Thread> threads;
    ProcessUsage last;
    std::int64_t children_faults = 0;  // the page faults of its reaped children
    // An upper bound on the running time of its threads that have exited.
    Nanos most_of_ended = 0;
  };

  void sample();
  // Both return whether the process or thread still exists.
  bool sample_process(std::uint32_t pid, Process& process);
  bool sample_thread(Thread& thread);
  void miss(std::string_view what);

  std::vector<std::uint32_t> roots_;
  ProcessFinder finder_;
  ProcRateLimiter rate_limiter_;
  std::map<std::uint32_t, Process> processes_;
  Activity activity_;
};

}  // namespace schedwhy
