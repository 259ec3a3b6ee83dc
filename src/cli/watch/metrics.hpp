#pragma once

#include "cli/watch/watch_options.hpp"

namespace schedwhy::cli {

// The options of `watch --metrics`.
struct MetricsOptions {
  std::vector<Option> options();

  Argument path;
  Argument by;
  Argument every;
  Argument max_series;
  Argument deadline;
};

// Rewrites the file until the capture ends. Returns the exit status.
Result<int> watch_metrics(const WatchOptions& watch, const MetricsOptions& metrics);

}  // namespace schedwhy::cli
