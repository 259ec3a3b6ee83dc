#pragma once

#include <atomic>

#include "analysis/lanes/painter.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct LaneQuery {
  TimeRange range;
  std::uint32_t columns = 0;
  std::vector<LaneId> lanes;
  bool patient = false;  // for a second or two
  std::function<bool()> is_unwanted = {};
};

struct LaneAnswer {
  std::vector<Cells> lanes;  // as in the query
  std::vector<Arrow> arrows;
  bool has_arrows = false;
  bool could_be_sharper = false;  // for a patient query
};

// Every lane of a trace at several levels of detail, in bounded memory. A short range is read from the file
// instead.
class LaneIndex {
 public:
  // Both must outlive it. `progress` goes from 0 to 1.
  static Result<LaneIndex> build(const store::TraceFile& file, const Selection& selection,
                                 std::atomic<double>& progress);

  Result<LaneAnswer> answer(const LaneQuery& query) const;
  // The coarsest cells that are fine enough for this grain.
  std::span<const Cell> cells_of(LaneId lane, Nanos grain) const;

 private:
  struct Level {
    Nanos grain;
    Cells cells;
  };

  LaneIndex(const store::TraceFile& file, const Selection& selection)
      : file_(&file), selection_(&selection) {}
  Result<> read_exactly(const LaneQuery& query, Nanos grain, LaneAnswer& answer) const;

  const store::TraceFile* file_;
  const Selection* selection_;
  std::vector<std::vector<Level>> levels_;  // by lane, the finest first
};

}  // namespace schedwhy
