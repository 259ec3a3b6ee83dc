#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "decode/event_builder.hpp"

namespace schedwhy {

// A queue for marks or samples. They arrive in large unsorted groups, and leave in time order.
template <class Report>
class ReportQueue {
 public:
  void add(std::vector<Report> reports) {
    const auto earlier = [](const Report& a, const Report& b) { return a.time < b.time; };
    if (!std::ranges::is_sorted(reports, earlier)) std::ranges::stable_sort(reports, earlier);
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_, 0)));
    const auto added = waiting_.insert(waiting_.end(), std::make_move_iterator(reports.begin()),
                                       std::make_move_iterator(reports.end()));
    std::inplace_merge(waiting_.begin(), added, waiting_.end(), earlier);
  }
  Nanos next_time() const { return next_ < waiting_.size() ? waiting_[next_].time : kEndOfTime; }
  const Report& take() { return waiting_[next_++]; }

 private:
  std::vector<Report> waiting_;
  std::size_t next_ = 0;
};

// Events that do not come through the cores' buffers, such as snapshots and losses. Each is held until the
// merge reaches its time.
class RareEvents {
 public:
  using Action = std::function<void(EventBuilder&)>;

  void add(Nanos time, Action action) { actions_.emplace(time, std::move(action)); }
  void add_marks(std::vector<MarkReport> marks) { marks_.add(std::move(marks)); }
  void add_samples(std::vector<SampleReport> samples) { samples_.add(std::move(samples)); }

  Nanos next_time() const { return std::min({next_action_time(), marks_.next_time(), samples_.next_time()}); }
  void emit_next(EventBuilder& builder) {
    const Nanos time = next_time();
    if (next_action_time() == time) return actions_.extract(actions_.begin()).mapped()(builder);
    if (marks_.next_time() == time) return builder.mark(marks_.take());
    builder.sample(samples_.take());
  }

 private:
  Nanos next_action_time() const { return actions_.empty() ? kEndOfTime : actions_.begin()->first; }

  std::multimap<Nanos, Action> actions_;
  ReportQueue<MarkReport> marks_;
  ReportQueue<SampleReport> samples_;
};

// Bounds the memory of a batch, however far the reader has fallen behind.
constexpr std::size_t kMaxBatchEvents = 16384;

// Feeds the builder, in time order, with all that happened before `watermark`. Returns false if the batch
// filled up first. A Cursor reads one core's buffer: `next_time()`, which is kEndOfTime when it is empty,
// and `emit_next(builder)`.
template <class Cursor>
bool merge_until(Nanos watermark, std::vector<Cursor>& cursors, RareEvents& rare, EventBuilder& builder) {
  using Head = std::pair<Nanos, Cursor*>;
  std::vector<Head> heap;
  for (Cursor& cursor : cursors) {
    if (const Nanos time = cursor.next_time(); time < watermark) heap.emplace_back(time, &cursor);
  }
  std::sort(heap.begin(), heap.end());  // A sorted array is already a heap.

  const auto sift_down = [&heap] {
    for (std::size_t at = 0, child = 1; child < heap.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < heap.size() && heap[child + 1].first < heap[child].first) ++child;
      if (heap[at].first <= heap[child].first) break;
      std::swap(heap[at], heap[child]);
    }
  };

  Nanos next_rare = std::min(rare.next_time(), watermark);
  while (builder.batch().events.size() < kMaxBatchEvents) {
    if (!heap.empty() && heap.front().first < next_rare) {
      Head& head = heap.front();
      head.second->emit_next(builder);
      head.first = head.second->next_time();
      if (head.first >= watermark) {
        head = heap.back();
        heap.pop_back();
      }
      sift_down();
    } else if (next_rare < watermark) {
      rare.emit_next(builder);
      next_rare = std::min(rare.next_time(), watermark);
    } else {
      builder.advance(watermark);
      return true;
    }
  }
  return false;
}

}  // namespace schedwhy
