#pragma once

#include "cli/live/trace_keeper.hpp"

namespace schedwhy::cli {

// The code of the error when every number is taken.
constexpr int kShelfIsFull = EEXIST;

// The numbered files of a flight recorder. A trace takes the lowest free number and replaces nothing, so the
// cap also holds across restarts, and moving a file away makes room.
// With `path` night.schedwhy, the files are night-001.schedwhy and so on. Fails if none can be written.
Result<TraceKeeper> open_shelf(const std::string& path, std::size_t most, std::uint64_t most_bytes);

}  // namespace schedwhy::cli
