#pragma once

#include <map>

#include "capture/proc/pace.hpp"
#include "capture/proc/process_finder.hpp"
#include "capture/proc/thread_files.hpp"
#include "event/counting.hpp"

namespace schedwhy {

// The growth of the kernel's own totals in /proc. Unlike the proc source, it reads at the very moments that
// are asked for, and it notices when something ended between two readings and took its totals along.
class ProcActivity {
 public:
  // Counts from now on, for these processes and all that they start.
  explicit ProcActivity(const std::vector<std::uint32_t>& pids);

  // Call it every poll: it finds new threads, and their cores.
  void refresh();
  // Since the last call, or the start.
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
    std::int64_t children_faults = 0;  // of those that it has reaped
    Nanos most_of_ended = 0;           // the running time of its threads that are gone, at most
  };

  void sample();
  // Both return whether it still exists.
  bool sample_process(std::uint32_t pid, Process& process);
  bool sample_thread(Thread& thread);
  void miss(std::string_view what);

  std::vector<std::uint32_t> roots_;
  ProcessFinder finder_;
  Pace pace_;
  std::map<std::uint32_t, Process> processes_;
  Activity activity_;
};

}  // namespace schedwhy
