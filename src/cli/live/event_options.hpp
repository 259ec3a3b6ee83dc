#pragma once

#include "cli/command.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy::cli {

// `record -e`, as perf and trace-cmd take it. The analyses need all of the scheduler's events, so naming some
// takes none away. It makes sure that the named ones are recorded.
struct EventOptions {
  Option option();
  // Call it once the options have their stacks and their check of the source.
  Result<> apply_to(SessionOptions& options) const;

  std::vector<std::string> lists;
};

}  // namespace schedwhy::cli
