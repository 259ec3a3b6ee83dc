#pragma once

#include "cli/live/deputy.hpp"
#include "pipeline/recent_trace.hpp"

namespace schedwhy::cli {

// The numbered files of a flight recorder. A trace takes the lowest free number and replaces nothing, so the
// cap also holds across restarts, and moving a file away makes room.
class TraceShelf {
 public:
  struct Saved {
    std::string path;
    Descriptor fd;
    std::uint64_t bytes = 0;
  };

  // With `path` night.schedwhy, the files are night-001.schedwhy and so on. Fails if none can be written.
  static Result<TraceShelf> open(const std::string& path, std::size_t most, std::uint64_t most_bytes);

  // The error's code is kFull if every number is taken.
  Result<Saved> save(const RecentWindow& window) const;
  static constexpr int kFull = EEXIST;

 private:
  TraceShelf(Errand keeper, std::uint64_t most_bytes) : keeper_(std::move(keeper)), most_bytes_(most_bytes) {}

  Result<Saved> write_next(const RecentWindow& window) const;

  Errand keeper_;
  std::uint64_t most_bytes_;
};

}  // namespace schedwhy::cli
