#include "web/model_provider.hpp"

namespace schedwhy::web {

void LiveModelProvider::offer(Descriptor trace, bool is_last) {
  const std::lock_guard lock(mutex_);
  offered_ = std::move(trace);
  offered_is_last_ = is_last;
}

Result<std::shared_ptr<const ViewerModel>> LiveModelProvider::open(Descriptor trace) const {
  struct Owned {
    explicit Owned(store::TraceFile opened) : file(std::move(opened)) {}
    store::TraceFile file;
    std::optional<ViewerModel> model;
  };
  const auto owned = std::make_shared<Owned>(TRY(store::TraceFile::open(std::move(trace), "The capture")));
  // The error for an empty trace has no message, since the next trace will have events.
  if (owned->file.outline().range.length() == 0) return Error{""};
  const ViewerModel& model =
      owned->model.emplace(owned->file, TRY(select(owned->file.outline(), filter_)), title_, jobs_);
  if (!model.details()) return model.details().error();
  return std::shared_ptr<const ViewerModel>(owned, &model);
}

ModelProvider::Status LiveModelProvider::status() {
  // A page that the user has paused keeps asking about an older generation, so a few are kept.
  constexpr std::size_t kMostKept = 4;
  // The analysis disturbs what is being recorded, so it may take only a third of the time.
  constexpr Nanos kPeriodForEachAnalysis = 3;
  const std::unique_lock work(working_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  const Nanos start = monotonic_now();
  if (!work || !offered_ || start < next_analysis_) return status_;
  Descriptor trace(offered_.release());
  const bool is_last = offered_is_last_;
  lock.unlock();
  Result<std::shared_ptr<const ViewerModel>> model = open(std::move(trace));
  lock.lock();
  next_analysis_ = start + kPeriodForEachAnalysis * (monotonic_now() - start);
  status_.ended = is_last;
  status_.error = model ? "" : model.error().message;
  if (!model) return status_;
  kept_.emplace_front(++status_.generation, std::move(*model));
  if (kept_.size() > kMostKept) kept_.pop_back();
  return status_;
}

std::shared_ptr<const ViewerModel> LiveModelProvider::find(std::int64_t generation) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kept_, generation, &decltype(kept_)::value_type::first);
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  return found->second;
}

}  // namespace schedwhy::web
