#pragma once

#include <mutex>
#include <vector>

#include "base/descriptor.hpp"
#include "query/intervals/time_split.hpp"

namespace schedwhy::api {

// Where perf is forbidden, this reads the kernel's counters for one thread at each call, and keeps the latest
// readings.
class CounterReadings {
 public:
  CounterReadings(std::uint32_t tid, std::size_t capacity);

  struct Reading {
    Nanos time = 0;
    // A counter that cannot be read is negative. Optionals would double the size of the ring.
    Nanos running = -1;
    Nanos queued = -1;
    std::int64_t voluntary = -1;
    std::int64_t involuntary = -1;
  };

  Reading take_reading();
  static TimeSplit between(const Reading& first, const Reading& last);
  // The time before the range's first reading and after its last is unknown.
  TimeSplit split(TimeRange range);

  Nanos opened_at() const { return opened_at_; }
  bool sees_queued_time() const { return static_cast<bool>(schedstat_); }

 private:
  std::optional<Nanos> read_queued() const;

  std::uint32_t tid_;
  Descriptor schedstat_;
  Nanos opened_at_ = 0;
  std::mutex mutex_;
  std::vector<Reading> readings_;  // a ring
  std::size_t next_ = 0;
};

}  // namespace schedwhy::api
