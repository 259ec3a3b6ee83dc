#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "query/review.hpp"
#include "record/recent_trace.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy {

// Keeps the recent past of a capture, and has it reviewed once in each period. That happens on a thread of
// its own, so that it never keeps us from reading the kernel's buffers.
class ReviewRunner {
 public:
  static Nanos id_reuse_delay(Nanos period) { return RecentTrace::id_reuse_delay(period + kReviewContext); }

  ReviewRunner(const TraceInfo& info, Nanos period, Reviewer reviewer, std::size_t most_rows);
  ReviewRunner(const ReviewRunner&) = delete;
  ~ReviewRunner() { stop(); }

  Result<> start();
  void add(const Batch& batch);
  // Says that the sites of all events before this time have their final names. A review waits for that.
  void set_named_until(Nanos time);
  void set_end(Nanos end) { recent_.set_end(end); }
  // Reviews the rest of the capture, and waits for that.
  void finish();

  ReviewTotals totals() const;
  // Why the last review that failed did so.
  std::optional<Error> failure() const;

 private:
  struct Stretch {
    Nanos from = 0;
    RecentWindow window;

    Nanos length() const { return window.range().end - from; }
  };

  void end_stretch();
  void stop();
  void work();
  Result<Review> review(const Stretch& stretch);

  Nanos period_;
  Nanos from_;
  bool has_sites_;
  RecentTrace recent_;
  std::deque<Stretch> unnamed_;
  Reviewer reviewer_;

  mutable std::mutex mutex_;  // guards the next four
  std::deque<Stretch> waiting_;
  ReviewTotals totals_;
  std::optional<Error> failure_;
  bool closed_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace schedwhy
