#pragma once

#include <ctime>

#include "base/time.hpp"

namespace schedwhy {

// Spaces out rounds of reading /proc: every poll while they are cheap, and further apart, up to a second, so
// that they take a fixed small share of a core.
class Pace {
 public:
  bool due(Nanos now) const { return now >= next_; }

  template <class Round>
  void run(Round round) {
    constexpr Nanos kTimeForEachOfWork = 250;
    const Nanos before = own_time();
    round();
    next_ = monotonic_now() + std::min(kTimeForEachOfWork * (own_time() - before), kSecond);
  }

 private:
  static Nanos own_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
  }

  Nanos next_ = 0;
};

}  // namespace schedwhy
