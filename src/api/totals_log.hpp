#pragma once

#include <mutex>
#include <vector>

#include "api/split.hpp"
#include "base/descriptor.hpp"

namespace schedwhy::api {

// For where perf is forbidden: the kernel's totals for one thread, read at each call, and the latest
// readings.
class TotalsLog {
 public:
  TotalsLog(std::uint32_t tid, std::size_t capacity);

  struct Reading {
    Nanos time = 0;
    // Each may be SCHEDWHY_UNKNOWN.
    Nanos running = SCHEDWHY_UNKNOWN;
    Nanos queued = SCHEDWHY_UNKNOWN;
    std::int64_t voluntary = SCHEDWHY_UNKNOWN;
    std::int64_t involuntary = SCHEDWHY_UNKNOWN;
  };

  Reading take_reading();
  static schedwhy_split between(const Reading& first, const Reading& last);
  // The time before the range's first reading and after its last is unknown.
  schedwhy_split split(TimeRange range);

  Nanos opened_at() const { return opened_at_; }
  bool sees_queued_time() const { return static_cast<bool>(schedstat_); }

 private:
  Nanos read_queued() const;

  std::uint32_t tid_;
  Descriptor schedstat_;
  Nanos opened_at_ = 0;
  std::mutex mutex_;
  std::vector<Reading> readings_;  // a ring
  std::size_t next_ = 0;
};

}  // namespace schedwhy::api
