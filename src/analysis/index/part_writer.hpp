#pragma once

#include "store/trace_writer.hpp"

namespace schedwhy {

struct IndexLimits {
  // A part has at least so many events, and a smaller trace has no index. Reading that many takes some
  // hundredths of a second.
  std::uint64_t events = 1'000'000;
  // The whole index may add this share to the rest of the file.
  double share = 0.1;
};

// Returns null for a source without switches. `long_from` is as for a Tally.
std::unique_ptr<Indexer> make_part_writer(const TraceInfo& info, Nanos long_from, IndexLimits limits);

}  // namespace schedwhy
