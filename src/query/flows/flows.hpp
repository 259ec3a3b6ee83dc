#pragma once

#include "analysis/totals/histogram.hpp"
#include "query/flows/each_flow.hpp"
#include "query/stalls/stall.hpp"

namespace schedwhy {

// The two are equal for exact flows. There is no upper bound if a backlog reaches beyond the trace.
struct LatencyBounds {
  Nanos at_least = 0;
  std::optional<Nanos> at_most = {};
  // A flow counts as exact if its bounds are close. This is the lower bound without that rounding.
  Nanos certainly = 0;
};

struct FlowStage {
  StageKey key;
  ThreadId thread = 0;  // of a pool, the one with the most time
  std::size_t threads = 0;
  StageTimes mean;  // for each flow of the route
};

// The stage that has the most of some time, and why.
struct FlowFocus {
  std::size_t stage = 0;   // its place among the stages
  std::int64_t flows = 0;  // that the time is of
  StageTimes times;        // the stage's part, for each of those flows
  Nanos whole = 0;         // of all stages
  // One of the stage's legs, whose chief cause is that of most of the sampled time.
  std::optional<Stall> example = {};
  bool has_other_causes = false;
};

struct SlowFlow {
  Flow flow;
  std::size_t leg = 0;  // the one that is furthest beyond what is usual for its stage
  std::optional<Stall> stall = {};
};

// The flows of one route.
struct FlowReport {
  const FlowRoute* route = nullptr;
  UntimedFlows untimed;
  std::int64_t count = 0;
  std::int64_t inexact = 0;
  // The rest is set only if some flow was timed.
  LatencyBounds p50 = {};
  LatencyBounds p99 = {};
  LatencyBounds max = {};
  std::vector<Histogram::Bar> bars = {};
  std::vector<FlowStage> stages = {};  // in the order of the work
  FlowFocus usual = {};                // of the time of the flows that are not slow
  std::optional<FlowFocus> slow = {};  // of the time that the slow ones took beyond that
  bool slow_ones_matter = false;       // more than the usual ones do
  std::vector<SlowFlow> slowest = {};

  const FlowFocus& focus() const { return slow_ones_matter ? *slow : usual; }
};

struct Flows {
  // `slowest` flows of each route are kept, and at least one.
  static Result<Flows> ask(const store::TraceFile& file, const Selection& selection,
                           const FlowRequest& request, std::size_t slowest);

  FlowRoutes found;
  std::vector<FlowReport> reports;  // those with the most time first
  // The age of the oldest flow that did not end, on the inferred routes that have no report.
  Nanos oldest_unended_elsewhere = 0;
};

}  // namespace schedwhy
