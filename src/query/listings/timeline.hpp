#pragma once

#include <functional>

#include "event/checkpoint.hpp"
#include "query/marks.hpp"

namespace schedwhy {

// One interval of a thread, or one of its markers. The pointers are valid only while the row is handed over.
struct TimelineRow {
  ThreadId thread = 0;
  const ThreadState* state = nullptr;
  TimeRange range = {};  // clipped to the window
  // When the thread became runnable for this run, if that was seen. It may lie before the window.
  std::optional<Nanos> release = {};
  // Why a run ended. It is missing if the window or the evidence ended first.
  std::optional<SwitchReason> ending = {};
  // Who woke a running or queued thread. There is none after a preemption.
  std::optional<Waker> waker = {};
  const ShownMark* mark = nullptr;  // if this is set, only `thread` is too
};

struct TimelineQuestion {
  bool all_states = false;  // otherwise only the runs are listed
  bool with_marks = false;  // the markers go between the intervals
};

// Calls `take` with each row of the selected threads, in the order of their ends, until it returns false.
Result<> for_each_timeline_row(const store::TraceFile& file, const Selection& selection,
                               const TimelineQuestion& question,
                               const std::function<bool(const TimelineRow&)>& take);

}  // namespace schedwhy
