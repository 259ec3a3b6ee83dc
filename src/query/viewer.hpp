#pragma once

#include <future>

#include "query/findings.hpp"
#include "query/flame.hpp"
#include "query/lanes.hpp"
#include "query/viewer_panels.hpp"

namespace schedwhy {

// How many jobs, markers and legs of a picture are kept in memory. The defaults suit a server, and take some
// 50 MB.
struct ViewerLimits {
  std::int64_t jobs = 300'000;
  std::int64_t markers = 500'000;
  std::size_t legs = 50'000;
};

// An earlier run, with which the trace is compared.
struct ViewerBaseline {
  std::unique_ptr<store::TraceFile> file;
  Selection selection;
  std::string title;
};

// The loops of single threads, and the markers. They are computed last, since the page can open without them.
struct ViewerDetails {
  std::vector<LoopReport> loops;  // `jobs` has all of a loop's jobs or only its slowest, in time order
  MarkerRows markers;
};

// Answers all that the viewer's page can ask about one trace. The index, the summary, the findings, a finer
// index and the details are computed in that order in the background, and a call waits for the part that it
// needs.
class ViewerModel {
 public:
  // The file must outlive it.
  ViewerModel(const store::TraceFile& file, Selection selection, std::string title, JobOptions jobs,
              std::shared_ptr<const ViewerBaseline> baseline = {}, ViewerLimits limits = {});
  ViewerModel(const ViewerModel&) = delete;

  // This is the sketch of a large trace, until the finer index is ready.
  const Result<LaneIndex>& index() const;
  const Result<Summary>& summary() const { return summary_.get(); }
  const Result<std::vector<Finding>>& findings() const { return findings_.get(); }
  const Result<ViewerDetails>& details() const { return details_.get(); }
  // How much of the index is done, from 0 to 1.
  double progress() const { return std::min(progress_.load(), 1.0); }

  // `loops` and `marker_rows` are indices into those lists of the details. The model must outlive the answer.
  Result<LaneContents> lanes(LaneQuery query, std::span<const std::uint32_t> loops,
                             std::span<const std::uint32_t> marker_rows) const;
  Selection selection_in(TimeRange range) const;
  Result<Summary> summary_of(TimeRange range) const;
  Result<FlameStacks> flame_of(TimeRange range, ProfileKind kind) const;
  Result<FlameStacks> flame_of_baseline(ProfileKind kind) const;
  // If the range is that of a stall of `explain`, this returns that stall. So that a click is answered at
  // once, this does not wait for those, nor for loops that have to be inferred. The page asks again when it
  // has those.
  Result<Stall> explain(ThreadId thread, TimeRange range) const;

  const TraceOutline& trace() const { return file.outline(); }

  const store::TraceFile& file;
  const Selection selection;
  const std::string title;
  const JobOptions job_options;
  const std::shared_ptr<const ViewerBaseline> baseline;  // may be null
  const ViewerLimits limits;
  const ViewerPanels panels{*this};

 private:
  Result<> wait_for_finer_index(const LaneQuery& query) const;
  Result<ViewerDetails> find_details() const;
  // These return nothing if there is none, or if it is not known yet.
  const IdleWaits* idle_waits() const;
  std::optional<Stall> known_stall(ThreadId thread, TimeRange range) const;
  std::optional<JobContext> job_around(ThreadId thread, TimeRange range) const;
  bool is_idle_sleep(ThreadId thread, TimeRange range) const;

  std::atomic<double> progress_ = 0;
  std::shared_future<Result<LaneIndex>> index_;
  std::shared_future<Result<Summary>> summary_;
  std::shared_future<Result<std::vector<Finding>>> findings_;
  std::shared_future<std::optional<Result<LaneIndex>>> finer_index_;  // nothing unless `index_` is a sketch
  std::shared_future<Result<ViewerDetails>> details_;
};

}  // namespace schedwhy
