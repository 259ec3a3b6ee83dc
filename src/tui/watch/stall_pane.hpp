#pragma once

#include <map>

#include "tui/watch/drawing.hpp"

namespace schedwhy::tui {

// Lists the stalls of the chosen threads, each with its chief cause.
class StallPane {
 public:
  // A stall is put into words at once, since a live capture soon forgets the time and the threads behind it.
  struct Explained {
    std::string cause;  // a few words, with untrusted names
    std::vector<Paragraph> page;
    Nanos trace_end = 0;  // how far the trace had come by then
    bool with_code = false;
  };

  void refresh(const BrowsableTrace& browsed, const ThreadChoice& choice);
  // Returns the name of the new order.
  std::string_view next_order();

  const LoggedStalls& items() const { return items_; }
  const LoggedStall* selected() const {
    return items_.empty() ? nullptr : items_[scroller_.selected()].get();
  }
  bool select_longest_of(ThreadId id, TimeRange range);
  // The selection goes back to the first row, and stays there.
  void let_go();
  void hold_selection() { chosen_ = true; }
  bool press(Key key) { return scroller_.move_selection(key) && (chosen_ = true); }

  // Explaining takes time, so it is done a little at a time: the rows on screen until the deadline, or else
  // the longest stall that would soon be forgotten. Returns whether rows on screen are left.
  bool explain_some(const BrowsableTrace& browsed, Nanos deadline);
  // The stacks of `with_code` take a pass over a whole file, so they are only for a page that the user opens.
  const Explained& explain(const BrowsableTrace& browsed, const LoggedStall& stall, bool with_code = false);

  void arrange(Band band) { scroller_.fit(static_cast<int>(items_.size()), band.height - 1); }
  void draw(const DrawContext& context, Band band, Nanos shortest_stall, bool focused) const;

 private:
  // A stall gets another key when it ends, so that it is explained anew.
  using StallKey = std::tuple<Nanos, ThreadId, LoggedStall::Kind, bool>;

  static StallKey key_of(const LoggedStall& stall) {
    return {stall.range.start, stall.thread, stall.kind, stall.ended};
  }
  bool needs_explaining(const BrowsableTrace& browsed, const LoggedStall& stall) const;
  void forget_all_but(const LoggedStalls& logged);

  LoggedStalls items_;
  std::map<StallKey, Explained> explained_;
  LoggedStalls to_explain_;  // a heap of the ended stalls of a live capture, with the longest on top
  std::int64_t dropped_ = 0;
  bool longest_first_ = false;
  Scroller scroller_;
  bool chosen_ = false;  // the selection then follows its stall
};

// "render queued 31.0 ms at 0.020 s".
std::string title_of(const TraceOutline& trace, const LoggedStall& stall);

}  // namespace schedwhy::tui
