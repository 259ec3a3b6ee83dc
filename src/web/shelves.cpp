#include "web/shelves.hpp"

namespace schedwhy::web {

void LiveShelf::offer(Descriptor trace, bool is_last) {
  const std::lock_guard lock(mutex_);
  offered_ = std::move(trace);
  offered_is_last_ = is_last;
}

Result<std::shared_ptr<const Model>> LiveShelf::open(Descriptor trace) const {
  struct Owned {
    explicit Owned(store::TraceFile opened) : file(std::move(opened)) {}
    store::TraceFile file;
    std::optional<Model> model;
  };
  const auto owned = std::make_shared<Owned>(TRY(store::TraceFile::open(std::move(trace), "The capture")));
  if (owned->file.outline().range.length() == 0) return Error{""};
  const Model& model = owned->model.emplace(owned->file, TRY(select(owned->file.outline(), filter_)), title_,
                                            jobs_, Model::Limits());
  if (!model.details()) return model.details().error();
  return std::shared_ptr<const Model>(owned, &model);
}

Shelf::News LiveShelf::news() {
  constexpr std::size_t kMostKept = 4;
  const std::unique_lock work(working_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  const Nanos start = monotonic_now();
  if (!work || !offered_ || start < rested_) return news_;
  Descriptor trace(offered_.release());
  const bool is_last = offered_is_last_;
  lock.unlock();
  Result<std::shared_ptr<const Model>> model = open(std::move(trace));
  lock.lock();
  rested_ = start + 3 * (monotonic_now() - start);
  news_.ended = is_last;
  news_.error = model ? "" : model.error().message;
  if (!model) return news_;
  kept_.emplace_front(++news_.generation, std::move(*model));
  if (kept_.size() > kMostKept) kept_.pop_back();
  return news_;
}

std::shared_ptr<const Model> LiveShelf::find(std::int64_t generation) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kept_, generation, &decltype(kept_)::value_type::first);
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  return found->second;
}

}  // namespace schedwhy::web
