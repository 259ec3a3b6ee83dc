#pragma once

#include "query/viewer.hpp"

namespace schedwhy {

// These limits keep an exported page to a few megabytes.
constexpr ViewerLimits kSnapshotLimits{.jobs = 30'000, .markers = 30'000};
constexpr std::int64_t kMostSnapshotEvents = 150'000;  // that are kept in full detail
constexpr std::size_t kMostSnapshotCauses = 20;        // of one stall, which can have tens of thousands

// What an exported page holds in place of the questions that it cannot ask a server.
struct ViewerSnapshot {
  // The stalls of the findings, and then those that a click in the charts most likely leads to. Each is
  // explained by `ViewerModel::explain` when it is written, since all of them together can be large.
  std::vector<StallRequest> stalls;
  LaneContents lanes;     // all of them
  bool is_exact = false;  // otherwise the lanes have each interval only around the stalls
  TimedStacks stacks;
};

// The snapshot refers to the model.
Result<ViewerSnapshot> make_viewer_snapshot(const ViewerModel& model);

}  // namespace schedwhy
