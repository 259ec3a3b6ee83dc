#pragma once

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Which of a file's events are used, and how far they can be trusted.
struct Survey {
  bool by_tracepoints = false;
  bool by_records = false;
  bool has_waking = false;
  bool infers_queues = false;  // no event says which core a woken thread was sent to
  bool sees_arrivals = true;   // false where only the switches off a core were recorded
  bool misses_cores = false;   // threads went to cores of which the file has nothing
  bool has_local_ids = false;  // of a nested pid namespace
};

// Completes the trace's info from what its events turned out to be. A file of no use is an error.
Result<Survey> survey(ForeignTrace& trace, const std::string& file_name);

}  // namespace schedwhy::imports
