#pragma once

#include "query/sched/sched_events.hpp"

// The answer to `sched timehist`: each run as it ends, and the sums of those runs by thread.

namespace schedwhy {

struct TimehistQuestion {
  bool wakeups = false;
  bool migrations = false;
  bool summary = false;
};

// The lengths of some runs.
struct RunLengths {
  void add(Nanos length);
  // The standard error of the mean, as a percentage of the mean. This is what perf calls stddev.
  double relative_error() const;

  std::int64_t count = 0;
  Nanos total = 0;
  Nanos shortest = 0;
  Nanos longest = 0;
  double mean = 0;
  double squares = 0;  // the sum of the squared distances from the mean
};

// A sum is missing if the source cannot see it.
struct TaskRuns {
  SchedTask task;
  std::int64_t runs = 0;
  RunLengths lengths;  // of the runs whose start was seen
  // The time between its runs, by the state in which it left its core.
  std::optional<Nanos> after_sleep;
  std::optional<Nanos> after_block;
  std::optional<Nanos> after_preemption;
  std::optional<Nanos> delay;
  std::optional<std::int64_t> migrations;
};

struct TimehistSummary {
  struct Core {
    CpuId cpu = 0;
    std::optional<Nanos> idle;
  };

  std::vector<TaskRuns> tasks;  // by tid
  bool every_thread = false;    // If not, the members below say nothing of the selection.
  std::vector<Core> cores;
  std::int64_t switches = 0;
  std::optional<Nanos> running;
  Nanos span = 0;  // see SchedTotals
};

// Calls `take` with each switch, loss, and wanted wake-up or migration, until it returns false.
Result<TimehistSummary> for_each_timehist_event(const store::TraceFile& file, const Selection& selection,
                                                const TimehistQuestion& question,
                                                const std::function<bool(const SchedEvent&)>& take);

}  // namespace schedwhy
