#include "tui/watch/viewport.hpp"

namespace schedwhy::tui {

Nanos Viewport::middle() const {
  const TimeRange shown = available_.clip(grid_.range().start, grid_.range().end);
  return shown.start + shown.length() / 2;
}

void Viewport::fit(TimeRange available, int columns) {
  available_ = available;
  grid_.count = std::max(columns, 1);
  move_to(grid_.first);
}

void Viewport::move_to(SlotNumber first) {
  const SlotNumber latest = std::max<SlotNumber>(grid_.slot_of(available_.end - 1) + 1 - grid_.count, 0);
  grid_.first = std::min(std::max(first, grid_.slot_of(available_.start)), latest);
}

void Viewport::set_step(Nanos step, Nanos anchor) {
  const SlotNumber column = grid_.slot_of(anchor) - grid_.first;
  grid_.step = std::max(step, kMicrosecond);
  move_to(grid_.slot_of(anchor) - column);
}

void Viewport::zoom_in(Nanos anchor) {
  Nanos step = 1;
  while (round_up_to_step(step + 1) < grid_.step) step = round_up_to_step(step + 1);
  set_step(step, anchor);
}

void Viewport::zoom_out(Nanos anchor) {
  if (grid_.step < kSecond || grid_.step < available_.length() / grid_.count)
    set_step(round_up_to_step(grid_.step + 1), anchor);
}

void Viewport::reveal(TimeRange range) {
  if (range.end <= available_.start) return;
  if (range.end <= grid_.range().start || range.start >= grid_.range().end)
    move_to(grid_.slot_of(available_.clamp(range.start)) - grid_.count / 2);
}

void Viewport::frame(TimeRange range) {
  range = available_.clip(range.start, range.end);
  // The step has two digits, since a rounder one could leave more than half of the screen empty.
  const Nanos exact = (range.length() + grid_.count - 1) / grid_.count;
  Nanos unit = 1;
  while (unit * 100 <= exact) unit *= 10;
  grid_.step = std::max((exact + unit - 1) / unit * unit, kMicrosecond);
  move_to(grid_.slot_of(range.start + range.length() / 2) - grid_.count / 2);
  if (grid_.range().end < range.end) scroll(1);
  if (grid_.range().start > range.start) scroll(-1);
}

}  // namespace schedwhy::tui
