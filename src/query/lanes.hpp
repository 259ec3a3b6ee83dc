#pragma once

#include "analysis/jobs/loop_report.hpp"
#include "analysis/lanes/lane_index.hpp"
#include "analysis/lanes/marker_rows.hpp"
#include "query/idle/idle_waits.hpp"
#include "query/stalls/rules.hpp"

// What a timeline draws. A grain is the time that one column of it stands for.

namespace schedwhy {

// Whether a cell of a thread's lane holds a wait that is a stall by `is_stall`.
inline bool has_stall(const LaneCell& cell) { return cell.held_up >= static_cast<float>(kShortestStall); }

// The rule for `LaneBuilder::has_work`. Both must outlive it.
SleepHasWork work_rule(const TraceOutline& trace, const IdleWaits& idle);
// What the single sleep in a cell means for its thread. Any other cell is `unknown`. `idle` may be null.
IdleWaits::Judgement judge_cell(const IdleWaits* idle, ThreadId thread, const LaneCell& cell);

// For a caller with a single question, which keeps no index.
Result<LaneAnswer> find_lanes(const store::TraceFile& file, const Selection& selection,
                              const LaneQuery& query);

// The selected threads' waits for a core in equal columns of the window. The index merges short intervals, so
// these figures are only good enough to draw.
struct QueueOverview {
  std::vector<double> queued;  // the time of all waits in each column
  std::vector<double> worst;   // the longest wait that touches it
};
QueueOverview find_queue_overview(const LaneIndex& index, const Selection& selection);

// About how long a thread ran or was queued. It orders the lanes of the threads that the summary lacks, and
// all lanes until the summary is ready.
Nanos estimate_demand(const LaneIndex& index, ThreadId thread);

// The longest of the jobs that end in one column.
struct JobColumn {
  const NumberedJob* longest = nullptr;
  std::int64_t count = 0;
};
// `jobs` must be in time order, and outlive the answer.
std::vector<JobColumn> jobs_by_column(std::span<const NumberedJob> jobs, TimeRange range, Nanos grain);

// The markers of one row that fall into one column.
struct MarkerColumn {
  TimeRange range;
  std::int64_t count = 0;
  std::string_view text;  // of the first; untrusted
  double low = 0;         // these three are of a counter's values
  double high = 0;
  double last = 0;
};
// `markers` must outlive the answer.
std::vector<MarkerColumn> markers_by_column(const MarkerRows& markers, const MarkerRow& row, TimeRange range,
                                            Nanos grain);

// The contents of some lanes, with the jobs and markers that are drawn below them.
struct LaneContents {
  LaneAnswer states;
  std::vector<LaneId> lanes = {};   // of `states`
  const IdleWaits* idle = nullptr;  // null until the sleeps have been judged
  std::vector<std::vector<JobColumn>> jobs = {};
  std::vector<std::vector<MarkerColumn>> markers = {};
};

}  // namespace schedwhy
