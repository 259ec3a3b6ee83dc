#pragma once

#include "query/viewer.hpp"

namespace schedwhy {

// These limits keep an exported page to a few megabytes.
constexpr ViewerLimits kSnapshotLimits{.jobs = 30'000, .markers = 30'000, .legs = 5000};
constexpr std::int64_t kMostSnapshotEvents = 150'000;  // that are kept in full detail
constexpr std::size_t kMostSnapshotCauses = 20;        // of one stall, which can have tens of thousands

// The answers that are embedded in an exported page, which has no server to ask.
struct ViewerSnapshot {
  // The stalls of the findings, and then those that a click in the charts most likely leads to. Each is
  // explained by `ViewerModel::explain` when it is written, since all of them together can be large.
  std::vector<StallRequest> stalls;
  std::vector<SiteId> objects;  // whose histories it holds
  LaneContents lanes;           // of every thread and core
  bool is_exact = false;        // otherwise the lanes have each interval only around the stalls
  TimedStacks stacks;
};

// The model must outlive the snapshot.
Result<ViewerSnapshot> make_viewer_snapshot(const ViewerModel& model);

}  // namespace schedwhy
