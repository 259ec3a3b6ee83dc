#pragma once

#include "analysis/waits/queue_watch.hpp"
#include "cli/watch/watch_options.hpp"

namespace schedwhy::cli {

// The options of the forms of `watch` that print lines.
struct LineOptions {
  std::vector<Option> options();
  // Any of the others implies --queued.
  bool wants_queue() const { return queued || !reasons.empty() || longer_than || exec; }
  // Nothing for every change of state.
  Result<std::optional<QueueWatch::Options>> queue_options() const;

  bool queued = false;
  std::vector<std::string> reasons;
  Argument longer_than;
  Argument exec;
  Argument exec_every;
};

// Prints a line for each notice, of a file or as they come. Returns the exit status.
Result<int> watch_lines(const WatchOptions& watch, const LineOptions& lines);

}  // namespace schedwhy::cli
