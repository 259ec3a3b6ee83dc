#pragma once

#include "base/time.hpp"

namespace schedwhy::tui {

using Slot = std::int64_t;

// Time cut into equal slots, and the run of them that is on screen. Slots count from the trace's start, so a
// slot looks the same wherever it scrolls to.
struct Grid {
  Nanos origin = 0;
  Nanos step = 1;
  Slot first = 0;
  int count = 0;

  Slot end() const { return first + count; }
  // For times from the origin on.
  Slot slot_of(Nanos time) const { return (time - origin) / step; }
  Nanos start_of(Slot slot) const { return origin + slot * step; }
  TimeRange range() const { return {start_of(first), start_of(end())}; }
  bool operator==(const Grid&) const = default;
};

// The least of 1, 2, 5, 10, 20... that is no less than `time`.
inline Nanos round_up(Nanos time) {
  for (Nanos decade = 1;; decade *= 10) {
    for (const int digit : {1, 2, 5}) {
      if (digit * decade >= time) return digit * decade;
    }
  }
}

}  // namespace schedwhy::tui
