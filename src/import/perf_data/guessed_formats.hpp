#pragma once

#include <map>

#include "import/binary/tracepoint_formats.hpp"

namespace schedwhy::imports {

// perf writes the formats of its tracepoints when it exits, so a killed recording has none. This recognises
// sched_switch by the size and values of its records. It finds the others by their ids, which the kernel
// assigns in a row: waking, wakeup, wakeup_new, switch and migrate_task, or the reverse.
class GuessedFormats {
 public:
  // Takes the raw records of any events.
  void see(std::string_view raw, ByteOrder order);
  // Nothing is added where no event looks like sched_switch.
  void add_to(TracepointFormats& formats) const;

 private:
  struct Evidence {
    std::int64_t records = 0;
    std::int64_t of_others = 0;  // Records about a thread other than the one on the core.
    std::size_t size = 0;
    unsigned mismatches = 0;  // A shape's bit is set once a record does not fit that shape.
  };

  const Evidence* find(int id, int shape) const;

  std::map<int, Evidence> by_id_;
};

}  // namespace schedwhy::imports
