#pragma once

#include <list>
#include <map>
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

  // The page that asks for the status.
  struct Visitor {
    std::int64_t page = 0;        // a number that it chose for itself
    std::int64_t generation = 0;  // that it shows
    bool is_held = false;         // It wants no newer one.
  };

  virtual ~ModelProvider() = default;
  virtual Status status(const Visitor& visitor) = 0;
  // An answer was computed from `start` until now.
  virtual void note_work(Nanos /*start*/) {}
  // Returns null for a generation that has been dropped.
  virtual std::shared_ptr<const ViewerModel> find(std::int64_t generation) = 0;
};

class FileModelProvider final : public ModelProvider {
 public:
  explicit FileModelProvider(std::shared_ptr<const ViewerModel> model) : model_(std::move(model)) {}

  Status status(const Visitor& /*visitor*/) override { return {1, model_->progress()}; }
  std::shared_ptr<const ViewerModel> find(std::int64_t /*generation*/) override { return model_; }

 private:
  std::shared_ptr<const ViewerModel> model_;
};

// Serves a live capture. The recorder offers it the recent past at intervals, each time as a complete trace.
class LiveModelProvider final : public ModelProvider {
 public:
  LiveModelProvider(Filter filter, JobOptions jobs, std::string title,
                    std::shared_ptr<const ViewerBaseline> baseline)
      : filter_(std::move(filter)),
        jobs_(std::move(jobs)),
        title_(std::move(title)),
        baseline_(std::move(baseline)) {}

  void offer(Descriptor trace, bool is_last);
  // This also analyses the newest trace, so nothing is computed while no page follows.
  Status status(const Visitor& visitor) override;
  void note_work(Nanos start) override;
  std::shared_ptr<const ViewerModel> find(std::int64_t generation) override;

 private:
  Result<std::shared_ptr<const ViewerModel>> open(Descriptor trace) const;
  // These two need `mutex_` to be held.
  void note_visit(const Visitor& visitor);
  void drop_unseen();

  Filter filter_;
  JobOptions jobs_;
  std::string title_;
  std::shared_ptr<const ViewerBaseline> baseline_;
  std::mutex working_;  // held by the one request that analyses a trace
  std::mutex mutex_;    // guards the members below
  Descriptor offered_;
  bool offered_is_last_ = false;
  Nanos next_analysis_ = 0;  // none starts before this time
  Nanos worked_until_ = 0;
  Status status_ = {.live = true};
  std::map<std::int64_t, std::shared_ptr<const ViewerModel>> kept_;  // by generation
  std::list<Visitor> visitors_;                                      // the one that asked last comes first
};

}  // namespace schedwhy::web
