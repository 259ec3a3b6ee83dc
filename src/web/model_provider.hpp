#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "base/descriptor.hpp"
#include "query/viewer.hpp"

namespace schedwhy::web {

// Where the page's trace comes from. A live capture has a new trace now and then. Those are its generations,
// and are numbered from 1.
class ModelProvider {
 public:
  struct Status {
    std::int64_t generation = 0;  // the newest; 0 until there is a trace
    double progress = 0;
    bool live = false;
    bool ended = false;
    std::string error = {};
  };

  virtual ~ModelProvider() = default;
  virtual Status status() = 0;
  // Returns null for a generation that has been dropped.
  virtual std::shared_ptr<const ViewerModel> find(std::int64_t generation) = 0;
};

class FileModelProvider final : public ModelProvider {
 public:
  explicit FileModelProvider(std::shared_ptr<const ViewerModel> model) : model_(std::move(model)) {}

  Status status() override { return {1, model_->progress()}; }
  std::shared_ptr<const ViewerModel> find(std::int64_t /*generation*/) override { return model_; }

 private:
  std::shared_ptr<const ViewerModel> model_;
};

// Serves a live capture. The recorder offers it the recent past at intervals, each time as a complete trace.
class LiveModelProvider final : public ModelProvider {
 public:
  LiveModelProvider(Filter filter, JobOptions jobs, std::string title)
      : filter_(std::move(filter)), jobs_(std::move(jobs)), title_(std::move(title)) {}

  void offer(Descriptor trace, bool is_last);
  // This also analyses the newest trace, so nothing is computed while no page asks.
  Status status() override;
  std::shared_ptr<const ViewerModel> find(std::int64_t generation) override;

 private:
  Result<std::shared_ptr<const ViewerModel>> open(Descriptor trace) const;

  Filter filter_;
  JobOptions jobs_;
  std::string title_;
  std::mutex working_;  // held by the one request that analyses a trace
  std::mutex mutex_;    // guards the members below
  Descriptor offered_;
  bool offered_is_last_ = false;
  Nanos next_analysis_ = 0;  // none starts before this time
  Status status_ = {.live = true};
  // By generation, with the most recently used first.
  std::list<std::pair<std::int64_t, std::shared_ptr<const ViewerModel>>> kept_;
};

}  // namespace schedwhy::web
