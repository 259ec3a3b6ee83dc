#pragma once

#include <vector>

#include "analysis/lanes/slot_grid.hpp"

namespace schedwhy {

// Holds a value for each slot of a lane. The slots that one range covers whole share a value, so a long sleep
// costs no more than a short one.
template <class Value>
class SlotStrip {
 public:
  bool empty() const { return pieces_.empty(); }

  // Calls `add(value, time, is_new)` with the time that the range has in a slot. Ranges come in time order.
  template <class Add>
  void append(const SlotGrid& grid, TimeRange range, Add add) {
    // Most ranges lie in the same slot as the one before.
    if (!pieces_.empty() && range.start < range.end && range.end <= grid.start_of(pieces_.back().end))
      return add(pieces_.back().value, range.length(), false);
    while (range.start < range.end) {
      const SlotNumber slot = grid.slot_of(range.start);
      const bool is_new = pieces_.empty() || pieces_.back().end <= slot;
      const SlotNumber whole = is_new && range.start == grid.start_of(slot) ? range.length() / grid.step : 0;
      if (is_new) pieces_.push_back({slot, slot + std::max<SlotNumber>(whole, 1), {}});
      const Nanos end = std::min(range.end, grid.start_of(pieces_.back().end));
      add(pieces_.back().value, std::min(end - range.start, grid.step), is_new);
      range.start = end;
    }
  }

  // This is for counting events, which may come a little out of order. Do not mix it with `append`.
  Value& at(SlotNumber slot) {
    auto later = pieces_.end();
    while (later != pieces_.begin() && later[-1].first > slot) --later;
    if (later != pieces_.begin() && later[-1].first == slot) return later[-1].value;
    return pieces_.insert(later, {slot, slot + 1, {}})->value;
  }

  // Calls `see(value, from, to)` for each run of columns on screen.
  template <class See>
  void visit(const SlotGrid& grid, See see) const {
    for (const Piece& piece : pieces_) {
      const SlotNumber from = std::max(piece.first, grid.first);
      const SlotNumber to = std::min(piece.end, grid.end());
      if (from < to) see(piece.value, static_cast<int>(from - grid.first), static_cast<int>(to - grid.first));
    }
  }

  void drop_before(SlotNumber slot) {
    pieces_.erase(pieces_.begin(), std::ranges::partition_point(
                                       pieces_, [slot](const Piece& piece) { return piece.end <= slot; }));
  }

 private:
  struct Piece {
    SlotNumber first = 0;
    SlotNumber end = 0;
    Value value;
  };

  std::vector<Piece> pieces_;
};

}  // namespace schedwhy
