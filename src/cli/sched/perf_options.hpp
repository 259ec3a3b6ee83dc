#pragma once

#include "cli/reading.hpp"

namespace schedwhy::cli {

// What the commands share that read a trace with perf's flags.
struct PerfReadOptions {
  // Adds -i, -f and --time, and a file as an argument.
  Interface added_to(Interface command);
  // Opens the trace with all its threads, and not only the targets.
  Result<Reading> open(TraceNeeds needs);
  // The same, for a command that shows the switches of each core.
  Result<Reading> open_with_cores();

  ReadOptions read;
  std::vector<std::string> tids;
  Argument time;
  bool force = false;
};

// perf's tables have no place for what their sums lack. `without_wakeups` says what follows from having none.
void warn_of_unseen_times(const TraceOutline& trace, std::string_view without_wakeups);

}  // namespace schedwhy::cli
