#pragma once

#include "analysis/stalls/lookahead.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Provides the history of a file around some overlapping stalls, in bounded memory.
//
// A short history is read once and kept. A long one is read again for each pass, a slice at a time. But an
// interval is reported only when it ends, which is also when the waker of a sleep becomes known. So the first
// reading saves the intervals that reach into a later slice, and each pass adds them to the slices that they
// cross.
class SlicedHistory {
 public:
  struct ThreadRange {
    ThreadId thread = 0;
    TimeRange range;
  };
  // Receives one slice, and returns whether the next is wanted. `history` holds everything that overlaps the
  // time from the previous slice up to `known_until`, and also the next item of each thread and core.
  using Visit = std::function<bool(const History& history, Nanos known_until)>;

  // `ranges` must not be empty. A slice has about `slice_items` items. It has no fewer than the file has
  // threads, because each slice visits every thread.
  static Result<SlicedHistory> read(const store::TraceFile& file, std::span<const ThreadRange> ranges,
                                    std::size_t slice_items);

  Result<> pass(const Visit& visit) const;

 private:
  class FirstReading;
  class Pass;

  SlicedHistory(const store::TraceFile& file, TimeRange hull, std::size_t slice_items);

  const store::TraceFile* file_;
  TimeRange hull_;   // the smallest range that holds all the stalls
  History history_;  // complete if there is one slice; otherwise it holds only the samples
  Lookahead lookahead_;
  std::vector<std::uint64_t> slice_ends_;  // counted in batches from the start; the last slice has no entry
  std::uint64_t last_batch_ = 0;           // 0 if it was read to the end of the file
};

}  // namespace schedwhy
