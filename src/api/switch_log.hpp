#pragma once

#include <optional>

#include "query/intervals/interval.hpp"
#include "sys/perf_event.hpp"

namespace schedwhy::api {

// One thread's latest switches, in a ring that the kernel overwrites. The ring is itself the history: nobody
// has to empty it, and any thread can read it without a lock.
class SwitchLog {
 public:
  // Counts bytes and wraps, as the positions of a 32-bit kernel do.
  using Position = std::uint32_t;

  static constexpr std::size_t kMostIntervals = 1 << 22;

  // It holds `intervals` times off the core, or as many as the limit on locked memory allows.
  static Result<SwitchLog> open(std::uint32_t tid, std::size_t intervals);

  std::size_t capacity() const { return reach_ / (2 * kRecordSize); }
  Nanos opened_at() const { return opened_at_; }
  Position head() const;

  // Gives the intervals of a range, in order and without gaps.
  class Walk {
   public:
    // `by_itself`: the watched thread is the one that asks, and so has not exited.
    Walk(const SwitchLog& log, TimeRange range, bool by_itself);
    bool next(DescribedInterval& interval);

    // How many records since `position` had been overwritten before they were read.
    std::int64_t lost_since(Position position) const;

   private:
    void skip_overwritten();

    const SwitchLog& log_;
    TimeRange rest_;
    bool by_itself_;
    Position position_;  // of the record that ends the open interval
    Position first_read_;
    std::int64_t skipped_ = 0;
    IntervalKind open_;
    std::optional<CpuId> last_cpu_;
  };

 private:
  static constexpr Position kRecordSize = 24;

  struct Record {
    Nanos time = 0;
    CpuId cpu = 0;
    IntervalKind after;
    bool written = false;  // false for the blank space before the first
  };

  // Returns nothing if the record has been overwritten.
  std::optional<Record> read(Position position) const;
  bool has_exited() const;

  PerfThreadBuffer buffer_;
  Position reach_ = 0;  // how far behind the head a record is still whole
  Nanos clock_offset_ = 0;
  Nanos opened_at_ = 0;
  IntervalKind at_opening_;
  std::optional<CpuId> cpu_at_opening_;
};

}  // namespace schedwhy::api
