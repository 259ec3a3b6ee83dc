#pragma once

#include "tui/watch/drawing.hpp"
#include "tui/watch/thread_rows.hpp"

namespace schedwhy::tui {

// A lane for each chosen thread, and under the lanes a table of the same threads.
class ThreadPane {
 public:
  // The figures and the order change only here, so that they stand still long enough to be read.
  void refresh(const TraceOutline& trace, const SlotTotals& slots, const LoopLog& loops, bool moving);
  // Returns the name of the new order.
  std::string_view next_order();

  int wanted_height() const { return 2 + 2 * std::max(static_cast<int>(rows_.size()), 1); }
  std::optional<ThreadId> selected() const;
  void select(ThreadId id);
  bool press(Key key) { return scroller_.move_selection(key) && (chosen_ = true); }

  // Call it before `draw`. It returns the threads that will be on screen.
  std::vector<BadgeRequest> arrange(const TraceOutline& trace, Band band);
  void draw(const DrawContext& context, Band band, bool focused) const;

 private:
  enum class Order { demand, worst_wait, name };

  void draw_lane(const DrawContext& context, int row, ThreadId id, bool selected) const;

  std::vector<ThreadRow> rows_;
  Order order_ = Order::demand;
  Scroller scroller_;
  bool chosen_ = false;  // the selection then follows its thread
};

}  // namespace schedwhy::tui
