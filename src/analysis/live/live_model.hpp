#pragma once

#include "analysis/stalls/history.hpp"
#include "state/tracker.hpp"

namespace schedwhy {

// Updates an outline from a live batch: its threads, the end of its range, and all its counts except the
// gaps. Call it before any tracker sees the batch.
void extend(TraceOutline& trace, const Batch& batch);

// The recent past of a running capture, in bounded memory.
class LiveModel {
 public:
  struct Limits {
    Nanos span = 10 * kSecond;
    std::size_t items = 1'000'000;  // a busy machine gets a shorter span
  };

  LiveModel(const TraceInfo& info, Limits limits);
  LiveModel(const LiveModel&) = delete;

  void add(const Batch& batch);

  // Its range is from the start of the capture to the last watermark.
  const TraceOutline& outline() const { return outline_; }
  const History& history() const { return history_; }
  // The part of the outline's range that the history still holds.
  TimeRange remembered() const { return outline_.range.clip(oldest_, kEndOfTime); }

 private:
  struct CountingHistory : History {
    using History::History;
    void on_gap(const Event& /*event*/) { ++gaps; }
    std::int64_t gaps = 0;
  };

  Limits limits_;
  TraceOutline outline_;
  CountingHistory history_;
  Tracker<CountingHistory> tracker_;
  Nanos oldest_ = 0;
  Nanos next_trim_ = 0;
};

}  // namespace schedwhy
