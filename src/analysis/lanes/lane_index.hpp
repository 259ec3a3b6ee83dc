#pragma once

#include <atomic>

#include "analysis/lanes/lane_builder.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct LaneQuery {
  TimeRange range;
  std::uint32_t columns = 0;
  std::vector<LaneId> lanes;
  bool patient = false;  // the caller accepts a second or two of reading, for an exact answer
  std::function<bool()> is_unwanted = {};
  SleepHasWork has_work = {};  // for a range that is read from the file
};

struct LaneAnswer {
  std::vector<LaneCells> lanes;  // in the order of the query
  std::vector<LaneArrow> arrows;
  bool has_arrows = false;
  bool could_be_sharper = false;  // a patient query would get more detail
};

// Every lane of a trace at several levels of detail, in bounded memory. A short range is read from the file
// instead.
class LaneIndex {
 public:
  // Both must outlive it. `progress` goes from 0 to 1.
  static Result<LaneIndex> build(const store::TraceFile& file, const Selection& selection,
                                 std::atomic<double>& progress);

  // A coarse one from the file's index, which takes no pass. Returns nothing if the file has no index for
  // this selection.
  static Result<std::optional<LaneIndex>> sketch(const store::TraceFile& file, const Selection& selection);

  bool is_sketch() const { return is_sketch_; }
  Result<LaneAnswer> answer(const LaneQuery& query) const;
  // The coarsest cells that are fine enough for this grain.
  std::span<const LaneCell> cells_of(LaneId lane, Nanos grain) const;

 private:
  struct Level {
    Nanos grain;
    LaneCells cells;
  };

  LaneIndex(const store::TraceFile& file, const Selection& selection)
      : file_(&file), selection_(&selection) {}
  Result<> read_exactly(const LaneQuery& query, Nanos grain, LaneAnswer& answer) const;

  const store::TraceFile* file_;
  const Selection* selection_;
  bool is_sketch_ = false;
  std::vector<std::vector<Level>> levels_;  // by lane, the finest first
};

}  // namespace schedwhy
