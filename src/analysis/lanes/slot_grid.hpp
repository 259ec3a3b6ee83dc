#pragma once

#include "base/time.hpp"

namespace schedwhy {

using SlotNumber = std::int64_t;

// Cuts time into equal slots, of which `count` are on screen. Slots count from the trace's start, so a
// slot looks the same wherever it scrolls to.
struct SlotGrid {
  Nanos origin = 0;
  Nanos step = 1;
  SlotNumber first = 0;
  int count = 0;

  SlotNumber end() const { return first + count; }
  // The time must not be before the origin.
  SlotNumber slot_of(Nanos time) const { return (time - origin) / step; }
  Nanos start_of(SlotNumber slot) const { return origin + slot * step; }
  TimeRange range() const { return {start_of(first), start_of(end())}; }
  bool operator==(const SlotGrid&) const = default;
};

// Rounds up to the next of 1, 2, 5, 10, 20 and so on, which are the steps that are easy to read on a ruler.
inline Nanos round_up_to_step(Nanos time) {
  for (Nanos decade = 1;; decade *= 10) {
    for (const int digit : {1, 2, 5}) {
      if (digit * decade >= time) return digit * decade;
    }
  }
}

}  // namespace schedwhy
