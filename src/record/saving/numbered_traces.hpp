#pragma once

#include "record/saving/trace_keeper.hpp"

namespace schedwhy {

// The code of the error when every number is taken.
constexpr int kNoFreeTraceNumber = EEXIST;

// Prepares to save the traces of a flight recorder, and fails if none can be written. With `path`
// night.schedwhy, the files are night-001.schedwhy and so on. A trace takes the lowest free number and
// replaces nothing, so the cap also holds across restarts, and moving a file away makes room.
Result<TraceKeeper> prepare_numbered_traces(const std::string& path, std::size_t most,
                                            std::uint64_t most_bytes);

}  // namespace schedwhy
