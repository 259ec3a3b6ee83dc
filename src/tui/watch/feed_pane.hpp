#pragma once

#include "tui/watch/footage.hpp"
#include "tui/watch/scene.hpp"

namespace schedwhy::tui {

// The stalls of the chosen threads, each with its cause.
class FeedPane {
 public:
  void refresh(const Footage& footage, const ThreadChoice& choice);
  // Returns the name of the new order.
  std::string_view next_order();

  const FeedItems& items() const { return items_; }
  FeedItem* selected() const { return items_.empty() ? nullptr : items_[scroller_.selected()].get(); }
  bool select_longest_of(ThreadId id, TimeRange range);
  // The selection goes back to the first row, and stays there.
  void let_go();
  void hold_selection() { chosen_ = true; }
  bool press(Key key) { return scroller_.move_selection(key) && (chosen_ = true); }

  // Explaining takes time, so it is done a little at a time: the rows on screen until the deadline, or else
  // the longest stall that would soon be forgotten. Returns whether rows on screen are left.
  bool explain_some(Footage& footage, Nanos deadline);
  static const StallText& explain(Footage& footage, FeedItem& stall);

  void arrange(Band band) { scroller_.fit(static_cast<int>(items_.size()), band.height - 1); }
  void draw(const Scene& scene, Band band, StallLimit limit, bool focused) const;

 private:
  FeedItems items_;
  std::int64_t dropped_ = 0;
  bool longest_first_ = false;
  Scroller scroller_;
  bool chosen_ = false;
};

// "queued 31.0 ms", "blocked ≥2.10 s".
std::string describe(const FeedItem& stall);

}  // namespace schedwhy::tui
