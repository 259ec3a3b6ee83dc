#pragma once

#include <deque>
#include <span>
#include <vector>

#include "import/foreign_event.hpp"
#include "import/tid_table.hpp"

namespace schedwhy::imports {

// sched_waking comes before the kernel picks a core, and names the one that the thread last had. In a file
// with neither sched_wakeup nor sched_migrate_task, only the thread's next run tells where it was queued. So
// this holds events back until that run is known, and writes its core, plus 1, into the waking's `more`.
class WakeCpuResolver {
 public:
  explicit WakeCpuResolver(std::size_t cpu_slots) : cores_(cpu_slots) {}

  // Takes more events, and returns those that need no longer be held. They stay valid until the next call. An
  // empty input flushes the rest.
  std::span<const ForeignEvent> pass(std::span<const ForeignEvent> events);

 private:
  struct Core {
    bool idle = false;
    Nanos since = 0;
  };

  void on_switch(const ForeignEvent& event);
  bool was_pulled(const ForeignEvent& waking, const ForeignEvent& run) const;

  std::deque<ForeignEvent> held_;
  std::vector<ForeignEvent> settled_;
  std::uint64_t first_held_ = 1;         // events are numbered from 1
  TidTable<std::uint64_t> last_waking_;  // The number of each thread's last waking, until the thread runs.
  std::vector<Core> cores_;
};

}  // namespace schedwhy::imports
