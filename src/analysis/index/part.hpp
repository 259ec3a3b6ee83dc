#pragma once

#include "analysis/index/coder.hpp"
#include "analysis/totals/tally.hpp"
#include "replay/replay.hpp"

namespace schedwhy {

// What the index holds for some consecutive chunks. Its threads have ids of its own, so that its size does
// not depend on the threads of other parts. It was made for the threads that a question with no filter
// selects.
struct IndexPart {
  static std::string key();
  // Returns nothing if the part is unreadable, or was made for other threads than the selected ones.
  static std::optional<IndexPart> read(const store::TraceFile& file, const store::Index::Part& place,
                                       const Selection& selection);

  // After `read`, `ids` and `end` have the ids of the file's outline.
  std::vector<ThreadId> ids = {kIdle, kUnseen, kUnswitched, kOffline};  // by the part's own id
  std::vector<Tally::Traits> traits = std::vector<Tally::Traits>(kFirstThread);
  // The time that its sums are about. A sample of stolen time can reach back beyond its first chunk.
  TimeRange reach = {};
  Checkpoint end = {};  // the states after its last chunk
  // These two are encoded, since a reader wants only one of them.
  std::string tally = {};
  std::string sketch = {};

  std::string encode() const;
  Coder::Bounds bounds() const { return {ids.size(), end.cores.size()}; }
};

inline bool has_indexed_parts(const store::TraceFile& file) {
  return file.index() != nullptr && !file.index()->parts(IndexPart::key()).empty();
}

// Gives the observer the whole trace, from the index where that is possible, and from the events elsewhere.
// `fresh` is as for `Replay::run_in_parallel`. `decode(part, join)` returns the observer that the part holds,
// or nothing if that is of no use, and may set `join.is_outside`. With 0 `workers`, it starts as many as are
// worth it.
template <class Observer, class Fresh, class Decode>
Result<> replay_with_index(const store::TraceFile& file, const Selection& selection, std::size_t workers,
                           Observer& observer, Fresh fresh, Decode decode) {
  Replay<Observer> pass(file, observer);
  const auto run = [&](ChunkSpan span) {
    return pass.run_in_parallel(span, workers == 0 ? worthwhile_workers(file, span) : workers, fresh);
  };
  std::size_t done = 0;
  if (const store::Index* index = file.index(); index != nullptr && selection.cpus.empty()) {
    for (const store::Index::Part& place : index->parts(IndexPart::key())) {
      const std::optional<IndexPart> part = IndexPart::read(file, place, selection);
      if (!part) continue;
      TallyJoin join{file.chunks()[place.first_chunk].range.start, part->ids};
      const std::optional<Observer> later = decode(*part, join);
      if (!later) continue;
      TRY(run({done, place.first_chunk}));
      observer.absorb(*later, join);
      pass.skip_to(part->end);
      done = place.end_chunk;
    }
  }
  TRY(run({done, file.chunks().size()}));
  pass.finish();
  return Ok{};
}

// The totals of the whole trace. `workers` is as above, and `long_from` as for a Tally.
Result<std::unique_ptr<Tally>> take_tally(const store::TraceFile& file, const Selection& selection,
                                          Nanos long_from, std::size_t workers);

}  // namespace schedwhy
