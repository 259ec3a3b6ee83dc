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
  const ViewerModel& model = owned->model.emplace(owned->file, TRY(select(owned->file.outline(), filter_)),
                                                  title_, jobs_, baseline_);
  if (!model.details()) return model.details().error();
  return std::shared_ptr<const ViewerModel>(owned, &model);
}

void LiveModelProvider::note_visit(const Visitor& visitor) {
  // Nothing tells that a page was closed, and a browser may freeze one in the background for hours. So a page
  // is forgotten only to bound the memory, and one that follows goes before one that is held.
  constexpr std::size_t kMostVisitors = 6;
  std::erase_if(visitors_, [&visitor](const Visitor& other) { return other.page == visitor.page; });
  visitors_.push_front(visitor);
  if (visitors_.size() <= kMostVisitors) return;
  const auto others_end = std::prev(visitors_.rend());
  const auto follower = std::ranges::find(visitors_.rbegin(), others_end, false, &Visitor::is_held);
  visitors_.erase(std::prev((follower != others_end ? follower : visitors_.rbegin()).base()));
}

void LiveModelProvider::drop_unseen() {
  // A page may still be loading one of the newest few.
  constexpr std::int64_t kNewestKept = 3;
  std::erase_if(kept_, [this](const auto& entry) {
    return entry.first <= status_.generation - kNewestKept &&
           std::ranges::count(visitors_, entry.first, &Visitor::generation) == 0;
  });
}

void LiveModelProvider::note_work(Nanos start) {
  // The analysis disturbs what is being recorded, so it may take only a third of the time.
  constexpr Nanos kPeriodForEachAnalysis = 3;
  const std::lock_guard lock(mutex_);
  // Requests overlap, and their common time counts once.
  const Nanos now = monotonic_now();
  start = std::max(start, std::exchange(worked_until_, now));
  next_analysis_ = std::max(next_analysis_, start) + kPeriodForEachAnalysis * (now - start);
}

ModelProvider::Status LiveModelProvider::status(const Visitor& visitor) {
  const std::unique_lock work(working_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  note_visit(visitor);
  const Nanos start = monotonic_now();
  if (!work || visitor.is_held || !offered_ || start < next_analysis_) return status_;
  Descriptor trace(offered_.release());
  const bool is_last = offered_is_last_;
  lock.unlock();
  Result<std::shared_ptr<const ViewerModel>> model = open(std::move(trace));
  note_work(start);
  lock.lock();
  status_.ended = is_last;
  status_.error = model ? "" : model.error().message;
  if (!model) return status_;
  kept_.emplace(++status_.generation, std::move(*model));
  drop_unseen();
  return status_;
}

std::shared_ptr<const ViewerModel> LiveModelProvider::find(std::int64_t generation) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(generation);
  return found == kept_.end() ? nullptr : found->second;
}

}  // namespace schedwhy::web
