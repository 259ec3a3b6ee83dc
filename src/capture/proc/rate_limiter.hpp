#pragma once

#include <ctime>

#include "base/time.hpp"

namespace schedwhy {

// The most threads that are read from /proc beside a source with buffers. A longer round would delay the
// reading of those buffers.
constexpr std::size_t kMostPolledThreads = 1000;

// Limits how often /proc is read. A cheap round runs at every poll. Costly rounds are spaced out, by up to a
// second, so that they take a quarter of a percent of a core.
class ProcRateLimiter {
 public:
  Nanos next() const { return next_; }
  bool due(Nanos now) const { return now >= next_; }

  template <class Round>
  void run(std::size_t threads, Round round) {
    const Nanos before = own_time();
    round();
    const Nanos now = monotonic_now();
    // A few threads are still read often, even if finding them on a crowded machine is costly.
    const Nanos longest = std::min(static_cast<Nanos>(threads) * kLongestPausePerThread, kLongestPause);
    // Unused allowance is carried over, so that one costly round causes no long pause.
    next_ = std::min(std::max(next_, now - kMostCarriedOver) + kPausePerWork * (own_time() - before),
                     now + longest);
  }

 private:
  // Each nanosecond of CPU time is paid for with this much pause, which makes a quarter of a percent.
  static constexpr Nanos kPausePerWork = 400;
  // A pause is never longer than this for each thread, nor longer than kLongestPause.
  static constexpr Nanos kLongestPausePerThread = 10 * kMillisecond;
  static constexpr Nanos kLongestPause = kSecond;
  // How much unused allowance a later round may spend.
  static constexpr Nanos kMostCarriedOver = kSecond;

  static Nanos own_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
  }

  Nanos next_ = 0;
};

}  // namespace schedwhy
