#pragma once

#include <map>

#include "report/listings/listing.hpp"

namespace schedwhy {

struct Slice {
  CpuId cpu = 0;
  ThreadId holder = 0;
  TimeRange range;
};

// A row for each stretch in which a selected thread, idle or something unknown held a core.
class SliceListing : public Listing<Slice> {
 public:
  SliceListing(const TraceOutline& trace, const Selection& selection, TableSink& sink, const Output& out);

  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end);

 private:
  CpuSet cores_;
};

// The cores that a map shows: all of the trace, unless some are asked for.
CpuSet cores_to_map(const TraceOutline& trace, const Selection& selection);

// The same slices, boiled down to cells of equal length.
class CoreMap : public Observer {
 public:
  struct Cell {
    ThreadId thread = kIdle;  // the selected thread that ran longest, if any ran
    Nanos thread_time = 0;
    Nanos selected = 0;
    Nanos others = 0;
    Nanos unknown = 0;
    Nanos offline = 0;
  };

  CoreMap(const TraceOutline& trace, const Selection& selection, Nanos step);

  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end);

  // Empty for a core that is not shown.
  const std::vector<Cell>& cells(CpuId cpu) const { return lanes_[cpu].cells; }
  const std::vector<Nanos>& running_by_thread() const { return running_; }

 private:
  struct Lane {
    std::vector<Cell> cells;
    std::size_t open_cell = 0;  // a core's slices come in order, so one cell at a time is counted
    std::map<ThreadId, Nanos> open_times;
  };

  const Selection& selection_;
  Nanos step_;
  std::vector<Lane> lanes_;
  std::vector<Nanos> running_;
};

}  // namespace schedwhy
