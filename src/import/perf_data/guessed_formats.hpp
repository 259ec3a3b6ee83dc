#pragma once

#include <map>

#include "import/binary/tracepoint_formats.hpp"

namespace schedwhy::imports {

// perf writes the formats of its tracepoints as it ends, so a killed recording has none. This tells
// sched_switch by its shape, and the others by theirs and by their ids, which the kernel gives out in a row:
// waking, wakeup, wakeup_new, switch, migrate_task, or the reverse.
class GuessedFormats {
 public:
  // Takes the raw records of any events.
  void see(std::string_view raw, ByteOrder order);
  // Nothing is added where no event looks like sched_switch.
  void add_to(TracepointFormats& formats) const;

 private:
  struct Evidence {
    std::int64_t records = 0;
    std::int64_t of_others = 0;  // than the thread that was on the core
    std::size_t size = 0;
    unsigned misfits = 0;  // a bit for each shape that some record does not have
  };

  const Evidence* find(int id, int shape) const;

  std::map<int, Evidence> by_id_;
};

}  // namespace schedwhy::imports
