#include "tui/watch/stall_log.hpp"

namespace schedwhy::tui {

void StallLog::add(FeedItem item) {
  constexpr std::ptrdiff_t kLatest = 500;
  constexpr std::ptrdiff_t kLongest = 250;
  ++version_;
  const std::size_t group = item.thread.target ? 1 : 0;
  FeedItems& items = ended_[group];
  items.push_back(std::make_shared<FeedItem>(std::move(item)));
  if (std::ssize(items) < kLatest + 2 * kLongest) return;

  const auto older_end = items.end() - kLatest;
  std::nth_element(items.begin(), items.begin() + kLongest, older_end,
                   [](const auto& a, const auto& b) { return a->range.length() > b->range.length(); });
  dropped_[group] += older_end - (items.begin() + kLongest);
  items.erase(items.begin() + kLongest, older_end);
}

void StallLog::set_ongoing(std::vector<FeedItem> items) {
  FeedItems now;
  auto before = ongoing_.begin();
  std::size_t continued = 0;
  for (FeedItem& item : items) {
    while (before != ongoing_.end() && (*before)->id < item.id) ++before;
    if (before != ongoing_.end() && (*before)->same_as(item)) {
      item.explanation = (*before)->explanation;
      item.explained_at = (*before)->explained_at;
      ++continued;
    }
    // A new one each time, since a paused view holds on to the old.
    now.push_back(std::make_shared<FeedItem>(std::move(item)));
  }
  if (continued != now.size() || continued != ongoing_.size()) ++version_;
  ongoing_ = std::move(now);
}

bool StallLog::has_within(ThreadId id, TimeRange range, bool target) const {
  return std::ranges::any_of(ended_[target ? 1 : 0], [&](const auto& item) {
    return item->id == id && range.contains(item->range.start);
  });
}

FeedItems StallLog::items() const {
  FeedItems items = ongoing_;
  for (const FeedItems& group : ended_) items.insert(items.end(), group.begin(), group.end());
  return items;
}

}  // namespace schedwhy::tui
