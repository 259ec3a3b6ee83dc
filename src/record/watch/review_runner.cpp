#include "record/watch/review_runner.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include "record/session/background.hpp"
#include "record/session/given_scheduling.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

// This bounds the memory and the work of one review. A machine that needs more is reviewed in part.
constexpr std::size_t kLargestReviewedTrace = 32 << 20;
// The end of a capture hands over up to this many stretches at once. More means that reviews cannot keep up.
constexpr std::size_t kMostWaitingReviews = 3;

}  // namespace

ReviewRunner::ReviewRunner(const TraceInfo& info, Nanos period, Reviewer reviewer, std::size_t most_rows)
    : period_(period),
      from_(info.start),
      has_sites_(info.sees.sites),
      recent_(info, {period + kReviewContext, kLargestReviewedTrace}),
      reviewer_(std::move(reviewer)),
      totals_(most_rows) {}

Result<> ReviewRunner::start() {
  thread_ = TRY(start_thread([this] { work(); }));
  return Ok{};
}

void ReviewRunner::add(const Batch& batch) {
  recent_.add(batch);
  if (batch.watermark >= from_ + period_) end_stretch();
  set_named_until(has_sites_ ? batch.watermark - RecentTrace::kLongestWaitForNames : kEndOfTime);
}

void ReviewRunner::end_stretch() {
  Stretch stretch{from_, recent_.window_without_sites()};
  if (stretch.length() <= 0) return;
  from_ = stretch.window.range().end;
  unnamed_.push_back(std::move(stretch));
}

void ReviewRunner::set_named_until(Nanos time) {
  for (; !unnamed_.empty() && unnamed_.front().window.range().end <= time; unnamed_.pop_front()) {
    recent_.add_sites(unnamed_.front().window);
    const std::lock_guard lock(mutex_);
    if (waiting_.size() == kMostWaitingReviews) {
      totals_.unreviewed += waiting_.front().length();
      waiting_.pop_front();
    }
    waiting_.push_back(std::move(unnamed_.front()));
    changed_.notify_one();
  }
}

void ReviewRunner::finish() {
  end_stretch();
  set_named_until(kEndOfTime);
  stop();
}

void ReviewRunner::stop() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
  const Waiting waiting;
  if (thread_.joinable()) thread_.join();
}

ReviewTotals ReviewRunner::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

std::optional<Error> ReviewRunner::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void ReviewRunner::work() {
  lower_own_priority(kBackgroundNice);  // so that a review causes no stall for the next to find
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Stretch stretch = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    const Result<Review> done = review(stretch);
    malloc_trim(0);
    lock.lock();
    if (done) {
      totals_.add(*done);
    } else {
      failure_ = done.error();
    }
    totals_.unreviewed += stretch.length() - (done ? done->range.length() : 0);
  }
}

Result<Review> ReviewRunner::review(const Stretch& stretch) {
  const ShortSteps steps;
  Descriptor memory(memfd_create("schedwhy", MFD_CLOEXEC));
  if (!memory || !stretch.window.write_to(memory.get()))
    return system_error("Cannot keep the capture in memory");
  const store::TraceFile file = TRY(store::TraceFile::open(std::move(memory), "the recent past"));
  return reviewer_.review(file, stretch.from);
}

}  // namespace schedwhy
