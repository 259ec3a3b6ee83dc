#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/jobs/job.hpp"

namespace schedwhy::tui {

// When each loop's iterations were released and which ended late, in bounded memory.
class LoopLog {
 public:
  // Live, an inferred iteration is known so long after the fact at most.
  static constexpr Nanos kLongestDelay = 2 * kSecond;

  struct Entry {
    Loop loop;
    // In time order. The last two hold the ends of iterations.
    std::vector<Nanos> releases;
    std::vector<Nanos> misses;
    std::vector<Nanos> undecided;
    Nanos last_end = 0;
    Nanos full_since = kEndOfTime;  // from then on there was no room for its times
    std::vector<Job> recent;

    std::optional<Job> typical() const;
  };

  const Entry& add(const Loop& loop, std::span<const Job> jobs);
  void forget_before(Nanos time);
  // Null unless the thread was looping at some time in the range.
  const Entry* find(ThreadId id, TimeRange range) const;

  static std::span<const Nanos> within(const std::vector<Nanos>& times, TimeRange range);

 private:
  std::unordered_map<ThreadId, Entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace schedwhy::tui
