#pragma once

#include <list>

#include "web/site.hpp"

namespace schedwhy::web {

class FileShelf final : public Shelf {
 public:
  explicit FileShelf(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  News news() override { return {1, model_->progress()}; }
  std::shared_ptr<const Model> find(std::int64_t /*generation*/) override { return model_; }

 private:
  std::shared_ptr<const Model> model_;
};

// Takes the recent past of a capture again and again, each time as a whole trace.
class LiveShelf final : public Shelf {
 public:
  LiveShelf(Filter filter, JobOptions jobs, std::string title)
      : filter_(std::move(filter)), jobs_(std::move(jobs)), title_(std::move(title)) {}

  void offer(Descriptor trace, bool is_last);
  // Works out the newest trace, but only while a page asks, and for a third of the time at most.
  News news() override;
  std::shared_ptr<const Model> find(std::int64_t generation) override;

 private:
  Result<std::shared_ptr<const Model>> open(Descriptor trace) const;

  Filter filter_;
  JobOptions jobs_;
  std::string title_;
  std::mutex working_;
  std::mutex mutex_;
  Descriptor offered_;
  bool offered_is_last_ = false;
  Nanos rested_ = 0;
  News news_ = {.live = true};
  std::list<std::pair<std::int64_t, std::shared_ptr<const Model>>> kept_;  // the last that was used first
};

}  // namespace schedwhy::web
