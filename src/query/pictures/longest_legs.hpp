#pragma once

#include <algorithm>
#include <vector>

#include "base/time.hpp"
#include "event/thread_info.hpp"

namespace schedwhy {

// Stretches of threads' time for a picture. When there are too many, the shortest are left out.
class LongestLegs {
 public:
  struct Leg {
    ThreadId thread = 0;
    TimeRange range;
  };

  explicit LongestLegs(std::size_t most) : most_(most) {}

  void add(ThreadId thread, TimeRange range) {
    if (range.length() < shortest_) return;
    legs_.push_back({thread, range});
    while (legs_.size() > most_) {
      shortest_ = std::max(2 * shortest_, kMicrosecond);
      std::erase_if(legs_, [this](const Leg& leg) { return leg.range.length() < shortest_; });
    }
  }

  // In the order in which they were added.
  const std::vector<Leg>& legs() const { return legs_; }
  // Shorter ones were left out. It is 0 if none was.
  Nanos shortest() const { return shortest_; }

 private:
  std::size_t most_;
  std::vector<Leg> legs_;
  Nanos shortest_ = 0;
};

}  // namespace schedwhy
