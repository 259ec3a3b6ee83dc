#include "tui/watch/feed_pane.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::tui {
namespace {

std::string_view name_of(FeedItem::Kind kind) {
  return kind == FeedItem::Kind::queued ? "queued" : kind == FeedItem::Kind::blocked ? "blocked" : "missed";
}

std::string length_of(const FeedItem& stall) {
  return (stall.ended ? "" : "≥") + format_duration(stall.range.length());
}

bool needs_explaining(const Footage& footage, const FeedItem& stall) {
  const Nanos now = footage.trace().range.end;
  if (!stall.explanation) return true;
  if (stall.range.end > stall.explained_at)
    return now - stall.explained_at > std::max(kSecond, stall.range.length() / 4);
  // Once more, when the samples of that time have come.
  const Nanos settled = stall.range.end + kSampleDelay;
  return stall.explained_at < settled && now >= settled && stall.range.start >= footage.available().start;
}

}  // namespace

std::string describe(const FeedItem& stall) {
  return fmt::format("{} {}", name_of(stall.kind), length_of(stall));
}

void FeedPane::refresh(const Footage& footage, const ThreadChoice& choice) {
  const std::shared_ptr<FeedItem> was_selected =
      chosen_ && !items_.empty() ? items_[scroller_.selected()] : nullptr;
  items_ = footage.stalls().items();
  dropped_ = footage.stalls().dropped(!choice.all && !choice.filtered());
  std::erase_if(items_, [&](const auto& item) {
    return !choice.has(item->thread) || (item->thread.recorder && !choice.filtered());
  });
  std::ranges::sort(items_, std::greater(), [this](const auto& item) {
    return std::tuple(longest_first_ ? item->range.length() : item->range.end, item->range.length(),
                      item->range.start, item->id);
  });
  scroller_.fit(static_cast<int>(items_.size()), scroller_.height());
  if (!was_selected) return;
  const auto same =
      std::ranges::find_if(items_, [&](const auto& item) { return item->same_as(*was_selected); });
  scroller_.select(same == items_.end() ? 0 : static_cast<int>(same - items_.begin()));
}

std::string_view FeedPane::next_order() {
  longest_first_ = !longest_first_;
  let_go();
  return longest_first_ ? "length" : "time";
}

void FeedPane::let_go() {
  chosen_ = false;
  scroller_.select(0);
}

bool FeedPane::select_longest_of(ThreadId id, TimeRange range) {
  const auto length = [&](const auto& item) {
    return item->id == id && item->range.end > range.start && item->range.start < range.end
               ? item->range.length()
               : 0;
  };
  const auto longest = std::ranges::max_element(items_, {}, length);
  if (longest == items_.end() || length(*longest) == 0) return false;
  scroller_.select(static_cast<int>(longest - items_.begin()));
  return chosen_ = true;
}

const StallText& FeedPane::explain(Footage& footage, FeedItem& stall) {
  if (!needs_explaining(footage, stall)) return *stall.explanation;
  Result<StallText> found = footage.explain(stall);
  stall.explained_at = footage.trace().range.end;
  return stall.explanation.emplace(
      found ? std::move(*found) : StallText{"? " + found.error().message, {{found.error().message}}});
}

bool FeedPane::explain_some(Footage& footage, Nanos deadline) {
  bool any = false;
  for (int place = scroller_.first(); place < scroller_.end(); ++place) {
    if (!needs_explaining(footage, *items_[place])) continue;
    if (std::exchange(any, true) && monotonic_now() >= deadline) return true;
    explain(footage, *items_[place]);
  }
  if (footage.motion() != Footage::Motion::live) return false;
  const Nanos oldest = footage.available().start;
  const auto worth = [oldest](const auto& item) {
    return !item->explanation && item->ended && item->range.start >= oldest ? item->range.length() : 0;
  };
  const auto longest = std::ranges::max_element(items_, {}, worth);
  if (longest != items_.end() && worth(*longest) > 0) explain(footage, **longest);
  return false;
}

void FeedPane::draw(const Scene& scene, Band band, StallLimit limit, bool focused) const {
  if (band.height == 0) return;
  Canvas& canvas = scene.canvas;
  std::string note = scroller_.position();
  if (dropped_ > 0)
    note += fmt::format("{}{} older dropped", note.empty() ? "" : ", ", format_count(dropped_));
  draw_rule(canvas, band.top, longest_first_ ? "Longest stalls" : "Latest stalls", note, focused);
  if (items_.empty()) {
    const Sight& sees = scene.trace.info.sees;
    const std::string none =
        !sees.switches ? "This source cannot see a single wait, so it finds no stalls."
                       : fmt::format("None seen: no wait of {} or more {}.", format_duration(limit.queued),
                                     sees.wakeups ? "for a core" : "after a preemption");
    if (band.height > 1) canvas.write(band.top + 1, 2, none, kDim);
    return;
  }

  const auto time_of = [&](const FeedItem& stall) {
    return format_seconds(stall.range.start - scene.trace.range.start, 3) + " s";
  };
  const int time_end = 2 + static_cast<int>(format_seconds(scene.trace.range.length(), 3).size()) + 2;
  int name_width = 6;
  for (int place = scroller_.first(); place < scroller_.end(); ++place)
    name_width = std::max(name_width, std::min(width_of(display_name(items_[place]->thread)), 15));
  for (int place = scroller_.first(); place < scroller_.end(); ++place) {
    const FeedItem& stall = *items_[place];
    const int row = band.top + 1 + place - scroller_.first();
    const bool selected = place == scroller_.selected();
    const bool lit = selected && focused;
    const auto style = [lit](Style own) { return lit ? kSelected : own; };
    if (lit) canvas.fill(row, 0, canvas.width(), {' ', kSelected});
    if (selected) canvas.put(row, 0, {'>', style(kAccent)});
    canvas.write_right(row, time_end, time_of(stall), style(kDim));
    int column = time_end + 2;
    canvas.write(row, column, display_name(stall.thread), style({scene.lettering.colour(stall.id)}),
                 column + name_width);
    column += name_width + 2;
    canvas.write(row, column, name_of(stall.kind), style({}));
    column += 15;
    if (column <= canvas.width()) canvas.write_right(row, column, length_of(stall), style(kBold));
    canvas.write(row, column + 2, stall.explanation ? stall.explanation->cause : "…", style({}));
  }
}

}  // namespace schedwhy::tui
