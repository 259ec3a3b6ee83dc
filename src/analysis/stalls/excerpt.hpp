#pragma once

#include "analysis/stalls/lookahead.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// The history of a file around some stalls that overlap, in bounded memory.
//
// A short one is read once and kept. A long one is read again, slice by slice, for each pass. An interval is
// reported only at its end, which is also when the waker of a sleep is known. So the first reading notes the
// intervals that reach from one slice into a later one, and a pass adds them to each slice that they cross.
class Excerpt {
 public:
  struct ThreadRange {
    ThreadId thread = 0;
    TimeRange range;
  };
  // `history` holds all that overlaps the time from the last slice up to `known_until`, and the next item of
  // each thread and core. Returns whether the next slice is wanted.
  using Visit = std::function<bool(const History& history, Nanos known_until)>;

  // `ranges` must not be empty. A slice has about `slice_items` items, and no fewer than the file has
  // threads, since each slice takes a look at them all.
  static Result<Excerpt> read(const store::TraceFile& file, std::span<const ThreadRange> ranges,
                              std::size_t slice_items);

  Result<> pass(const Visit& visit) const;

 private:
  class FirstReading;
  class Pass;

  Excerpt(const store::TraceFile& file, TimeRange hull, std::size_t slice_items);

  const store::TraceFile* file_;
  TimeRange hull_;
  History history_;  // all of it if there is one slice, and otherwise the samples
  Lookahead lookahead_;
  std::vector<std::uint64_t> slice_ends_;  // in batches from the start; the last slice has none
  std::uint64_t last_batch_ = 0;           // 0 if it was read to the end of the file
};

}  // namespace schedwhy
