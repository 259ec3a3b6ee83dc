#pragma once

#include "report/listings/mark_listing.hpp"

namespace schedwhy {

struct TimelineRow {
  ThreadId id = 0;
  const ThreadState* was = nullptr;
  TimeRange range;                     // inside the window
  std::optional<SwitchReason> ending;  // of a run, unless the window or the evidence ended first
  const ShownMark* mark = nullptr;     // instead of all but the id
};

// A row for each run of the selected threads, or for each interval in any state, in the order of their ends.
class Timeline : public Listing<TimelineRow> {
 public:
  enum class Rows { runs, states };

  // Markers can go between the rows only in text.
  Timeline(const TraceOutline& trace, const Selection& selection, Rows rows, bool with_marks, TableSink& sink,
           const Output& out);

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  Rows rows_;
  std::optional<MarkPicker> marks_;
};

}  // namespace schedwhy
