#pragma once

#include "analysis/listing.hpp"

namespace schedwhy {

struct TimelineRow {
  ThreadId id = 0;
  const ThreadState* was = nullptr;
  TimeRange range;                     // inside the window
  std::optional<SwitchReason> ending;  // of a run, unless the window or the evidence ended first
};

// A row for each run of the selected threads, or for each interval in any state, in the order of their ends.
class Timeline : public Listing<TimelineRow> {
 public:
  enum class Rows { runs, states };

  Timeline(const TraceOutline& trace, const Selection& selection, Rows rows, TableSink& sink,
           const Output& out);

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  Rows rows_;
};

}  // namespace schedwhy
