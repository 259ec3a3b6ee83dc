#pragma once

#include <future>

#include "analysis/jobs/job_finder.hpp"
#include "analysis/lanes/lane_index.hpp"
#include "analysis/lanes/marker_rows.hpp"
#include "query/findings.hpp"
#include "query/stalls/stall.hpp"
#include "query/summary.hpp"

namespace schedwhy::web {

struct Details {
  std::vector<LoopReport> loops;  // `jobs` has all of a loop's or only its worst, by time
  Markers markers;
  std::vector<Wait> outliers;  // the longest few of each bar of the histogram
};

// All that the page can ask about one trace. The parts are worked out in turn, on a thread of their
// own, and a call waits for its part.
class Model {
 public:
  struct Limits {
    std::int64_t jobs = 300'000;
    std::int64_t markers = 500'000;
  };

  // The file must outlive it.
  Model(const store::TraceFile& file, Selection selection, std::string title, JobOptions jobs, Limits limits);
  Model(const Model&) = delete;

  const Result<LaneIndex>& index() const { return index_.get(); }
  const Result<Summary>& summary() const { return summary_.get(); }
  const Result<std::vector<Finding>>& findings() const { return findings_.get(); }
  const Result<Details>& details() const { return details_.get(); }
  double progress() const { return std::min(progress_.load(), 1.0); }

  // With its job, if the range is one or has been found to hold one up.
  Result<Stall> explain(ThreadId thread, TimeRange range) const;

  const TraceOutline& trace() const { return file.outline(); }

  const store::TraceFile& file;
  const Selection selection;
  const std::string title;

 private:
  Result<Details> find_details(const JobOptions& jobs, Limits limits) const;

  std::atomic<double> progress_ = 0;
  std::shared_future<Result<LaneIndex>> index_;
  std::shared_future<Result<Summary>> summary_;
  std::shared_future<Result<std::vector<Finding>>> findings_;
  std::shared_future<Result<Details>> details_;
};

}  // namespace schedwhy::web
