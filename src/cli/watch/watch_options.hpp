#pragma once

#include "analysis/live/live_selection.hpp"
#include "cli/live/session.hpp"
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

// Sampled totals have no moments to tell.
Result<> require_live_switches(const TraceInfo& info);
// A filter's cores must exist.
Result<> check_live_filter(const TraceInfo& info, const Filter& filter);
// At the end: says why silence may not have meant health.
void warn_about_live_watch(const LiveSelection& scene);

}  // namespace schedwhy::cli
