#pragma once

#include "cli/watch/watch_options.hpp"
#include "query/notices.hpp"

namespace schedwhy::cli {

// The options of the forms of `watch` that print lines.
struct LineOptions {
  std::vector<Option> options();
  // Without --freezes, any of the others implies --queued.
  bool wants_queue() const { return queued || !reasons.empty() || longer_than || exec; }
  bool any() const { return wants_queue() || freezes; }
  Result<NoticeQuestion> question() const;

  bool queued = false;
  std::vector<std::string> reasons;
  Argument longer_than;
  Argument freezes;
  Argument exec;
  std::vector<std::string> exec_on;
  Argument exec_every;
};

// Prints a line for each notice, of a file or as they come. Returns the exit status.
Result<int> watch_lines(const WatchOptions& watch, const LineOptions& lines);

}  // namespace schedwhy::cli
