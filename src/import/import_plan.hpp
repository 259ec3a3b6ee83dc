#pragma once

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Says which of a file's events the converter uses, and how far it can trust them.
struct ImportPlan {
  bool by_tracepoints = false;
  bool by_records = false;
  bool has_waking = false;
  bool infers_queues = false;  // No event says which core a woken thread was sent to.
  bool sees_arrivals = true;   // This is false if only the switches off a core were recorded.
  bool misses_cores = false;   // Threads were sent to cores that have no events in the file.
  bool has_local_ids = false;  // Some ids are those of a nested pid namespace.
};

// Looks at what the file turned out to hold, and completes the trace's info. It fails if the file has no
// usable events.
Result<ImportPlan> plan_import(ForeignTrace& trace, const std::string& file_name);

}  // namespace schedwhy::imports
