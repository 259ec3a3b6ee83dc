#pragma once

#include "query/browse/slot_totals.hpp"

namespace schedwhy::tui {

// Zooms and scrolls a grid within the time that can be shown.
class Viewport {
 public:
  Viewport(Nanos origin, Nanos step) : grid_{origin, step, 0, 0} {}

  const SlotGrid& grid() const { return grid_; }
  Nanos middle() const;
  // Call it first, and again whenever the available time or the width changes.
  void fit(TimeRange available, int columns);

  // `anchor` stays in its column.
  void zoom_in(Nanos anchor);
  void zoom_out(Nanos anchor);
  void scroll(SlotNumber by) { move_to(grid_.first + by); }
  void go_to_start() { move_to(0); }
  void go_to_end() { move_to(grid_.slot_of(available_.end)); }
  // Scrolls only if the range is off screen.
  void reveal(TimeRange range);
  // Zooms until the range fills the screen.
  void frame(TimeRange range);

 private:
  void move_to(SlotNumber first);
  void set_step(Nanos step, Nanos anchor);

  SlotGrid grid_;
  TimeRange available_;
};

}  // namespace schedwhy::tui
