#pragma once

#include "cli/live/live_options.hpp"
#include "cli/reading.hpp"

namespace schedwhy::cli {

// What every form of `watch` takes: a file or a capture, and the threads to show.
struct WatchOptions {
  std::vector<Option> options();
  // Refuses what does not go together, and moves each value to where its form of `watch` reads it.
  Result<> settle();
  bool is_live() const { return !read.file; }

  ReadOptions read;
  LiveOptions live;
};

}  // namespace schedwhy::cli
