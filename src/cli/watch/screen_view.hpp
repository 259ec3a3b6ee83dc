#pragma once

#include "cli/watch/watch_options.hpp"

namespace schedwhy::cli {

// The options of the form of `watch` that takes the whole terminal.
struct ScreenOptions {
  std::vector<Option> options();

  Argument stall;
  bool hold = false;
};

bool screen_available();
// Shows a capture or a file until the user quits or the capture ends. Returns the exit status.
Result<int> watch_on_screen(const WatchOptions& watch, const ScreenOptions& options);

}  // namespace schedwhy::cli
