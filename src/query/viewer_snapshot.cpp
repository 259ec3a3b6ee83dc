#include "query/viewer_snapshot.hpp"

#include <numeric>

#include "replay/replay.hpp"

namespace schedwhy {
namespace {

template <class List>
auto first_few(const List& list, std::size_t most) {
  return std::span(list).first(std::min(list.size(), most));
}

// A panel that has no answer shows its error in the page, and leads to no stall.
std::vector<StallRequest> stalls_for_snapshot(const ViewerModel& model) {
  constexpr std::size_t kMostWaits = 12, kMostLoops = 3, kMostJobsOfLoop = 6;
  const TimeRange window = model.selection.window;
  std::vector<StallRequest> stalls;
  const auto add = [&](ThreadId thread, TimeRange whole) {
    const TimeRange range = window.clip(whole.start, whole.end);
    const auto is_same = [&](const StallRequest& other) {
      return other.thread == thread && other.range == range;
    };
    if (range.length() > 0 && std::ranges::none_of(stalls, is_same)) stalls.push_back({thread, range});
  };
  for (const Finding& finding : *model.findings()) {
    if (finding.thread && finding.range) add(*finding.thread, *finding.range);
  }
  if (const auto others = model.panels.stalls()) {
    for (const Stall& stall : **others) add(stall.thread, stall.range);
  }
  if (const auto latency = model.panels.latency(window)) {
    for (const Wait& wait : first_few((*latency)->examples, kMostWaits)) add(wait.thread, wait.range);
  }
  if (const auto jobs = model.panels.jobs(window)) {
    for (const LoopReport& report : first_few((*jobs)->loops(), kMostLoops)) {
      for (const NumberedJob& slow : first_few(report.worst, kMostJobsOfLoop))
        add(slow.job.thread, {slow.job.release, slow.job.end});
    }
  }
  if (const auto waits = model.panels.waits(window)) {
    for (const WaitRow& row : first_few((*waits)->rows, kMostWaits))
      add(row.longest_waiter(), row.sum.longest);
  }
  return stalls;
}

// The objects of the findings, and then the locks that were waited for longest. Each takes a pass.
std::vector<SiteId> objects_for_snapshot(const ViewerModel& model) {
  constexpr std::size_t kMostObjects = 6;
  std::vector<SiteId> sites;
  const auto add = [&](const WaitObject& object) {
    const SiteId site = sites.size() < kMostObjects ? site_of_object(model.trace(), object) : kNoSite;
    if (site != kNoSite && std::ranges::count(sites, site) == 0) sites.push_back(site);
  };
  for (const Finding& finding : *model.findings()) add(finding.object);
  if (const auto waits = model.panels.waits(model.selection.window)) {
    for (const WaitRow& row : (*waits)->rows) {
      if (is_lock(row.object.kind)) add(row.object);
    }
  }
  return sites;
}

// This assumes that a chunk's events are spread evenly, so that no chunk has to be read.
double estimate_events_during(const store::TraceFile& file, TimeRange range) {
  double events = 0;
  for (const store::ChunkPlace& chunk : file.chunks()) {
    const TimeRange whole = file.outline().range.clip(chunk.range.start, chunk.range.end);
    events += static_cast<double>(chunk.event_count) *
              static_cast<double>(range.clip(whole.start, whole.end).length()) /
              static_cast<double>(whole.length() + 1);
  }
  return events;
}

// Returns the whole window if its events fit into the page, and otherwise the time around as many stalls as
// fit. The ranges are in time order.
std::vector<TimeRange> ranges_in_full_detail(const store::TraceFile& file, TimeRange window,
                                             std::span<const StallRequest> stalls) {
  double room = kMostSnapshotEvents;
  if (estimate_events_during(file, window) <= room) return {window};
  std::vector<TimeRange> ranges;
  for (const StallRequest& stall : stalls) {
    const Nanos margin = stall.range.length() + kMillisecond;
    const TimeRange around = window.clip(stall.range.start - margin, stall.range.end + margin);
    const double events = estimate_events_during(file, around);
    if (events > room) continue;
    room -= events;
    ranges.push_back(around);
  }
  std::ranges::sort(ranges, {}, &TimeRange::start);
  return ranges;
}

// Returns the length of a cell outside the ranges in full detail. It is chosen so that the busy lanes
// together have about kMostSnapshotEvents / 2 cells.
Nanos coarse_grain(const ViewerModel& model) {
  constexpr std::size_t kCellsOfQuietLane = 20;
  constexpr std::int64_t kLeastColumns = 10, kMostColumns = 20'000;
  std::int64_t busy_lanes = 0;
  for (LaneId lane = 0; lane < lane_count(model.trace()); ++lane)
    busy_lanes += model.index()->cells_of(lane, 0).size() > kCellsOfQuietLane ? 1 : 0;
  const std::int64_t columns =
      std::clamp(kMostSnapshotEvents / 2 / (busy_lanes + 1), kLeastColumns, kMostColumns);
  return model.selection.window.length() / columns + 1;
}

Result<LaneAnswer> read_every_lane(const ViewerModel& model, std::span<const TimeRange> in_full) {
  const TimeRange window = model.selection.window;
  const Nanos coarse = coarse_grain(model);
  const auto next_grain = [&](Nanos time, std::size_t /*cells*/) -> LaneBuilder::Grain {
    const auto next = std::ranges::find_if(in_full, [time](TimeRange range) { return range.end > time; });
    if (next == in_full.end()) return {coarse, kEndOfTime};
    if (next->start > time && next->start != window.start) return {coarse, next->start};
    return {0, next->end == window.end ? kEndOfTime : next->end};
  };
  LaneBuilder builder(model.trace(), model.selection, std::vector<std::uint8_t>(lane_count(model.trace()), 1),
                      next_grain);
  builder.most_arrows = kMostSnapshotEvents;
  builder.arrow_grain = 0;
  builder.arrow_range = window;
  builder.has_work = work_rule(model.trace(), model.summary()->idle);
  TRY(replay(model.file, chunks_from(model.file, window.start), builder));
  return LaneAnswer{std::move(builder.lanes), std::move(builder.arrows), true};
}

}  // namespace

Result<ViewerSnapshot> make_viewer_snapshot(const ViewerModel& model) {
  if (!model.index()) return model.index().error();
  if (!model.findings()) return model.findings().error();
  if (!model.details()) return model.details().error();
  const TimeRange window = model.selection.window;
  const ViewerDetails& details = *model.details();
  ViewerSnapshot snapshot;
  snapshot.stalls = stalls_for_snapshot(model);
  snapshot.objects = objects_for_snapshot(model);
  const std::vector<TimeRange> in_full = ranges_in_full_detail(model.file, window, snapshot.stalls);
  snapshot.is_exact = in_full.size() == 1 && in_full.front() == window;
  snapshot.lanes.states = TRY(read_every_lane(model, in_full));
  snapshot.lanes.lanes.resize(lane_count(model.trace()));
  std::iota(snapshot.lanes.lanes.begin(), snapshot.lanes.lanes.end(), 0);
  snapshot.lanes.idle = &model.summary()->idle;
  for (const LoopReport& report : details.loops)
    snapshot.lanes.jobs.push_back(jobs_by_column(report.jobs, window, 0));
  for (const MarkerRow& row : details.markers.rows)
    snapshot.lanes.markers.push_back(markers_by_column(details.markers, row, window, 0));
  snapshot.stacks = TRY(find_timed_stacks(model.file, model.selection));
  return snapshot;
}

}  // namespace schedwhy
