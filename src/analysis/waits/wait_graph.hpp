#pragma once

#include <array>
#include <map>
#include <span>
#include <unordered_map>

#include "analysis/selection.hpp"
#include "analysis/stalls/site_times.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Some waits, with the lengths of the longest few.
struct WaitSeries {
  std::int64_t count = 0;
  Nanos time = 0;
  std::array<Nanos, 3> longest{};  // longest first
  ThreadId waker = kIdle;          // of the longest, if a thread ended it
  std::array<Nanos, 8> by_part{};  // by the eighth of the window in which they ended

  void add(const WaitSeries& more);
  Nanos longest_few() const { return longest[0] + longest[1] + longest[2]; }
  void code(Coder& coder);
};

// Sums the waits of each selected thread by site and by who ended them. Wakers are taken in groups, so its
// memory grows neither with the events nor with the pairs of threads.
class WaitGraph : public Observer {
 public:
  struct Edge {
    ThreadId waiter = 0;
    SiteId site = kNoSite;
    std::uint8_t group = 0;  // of the waker, if that is a thread
    WakerKind waker = WakerKind::unknown;
    WaitCall call = WaitCall::unknown;
    State state = State::sleeping;  // `queued` for throttled time
    Detail detail = Detail::none;

    auto operator<=>(const Edge&) const = default;  // NOLINT(modernize-use-nullptr)
    void code(Coder& coder);
  };
  using Waits = std::pair<Edge, WaitSeries>;

  // `groups` has the group of each thread. It and `selection` must outlive the graph.
  WaitGraph(const Selection& selection, std::span<const std::uint8_t> groups)
      : selection_(selection), groups_(groups) {}

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& batch) {
    if (!event.is_frequent()) on_rare_event(event, batch);
  }
  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if ((was.asleep() || (was.state == State::queued && was.detail == Detail::throttled)) &&
        selection_.has_thread(id))
      add(id, was, end, cause);
  }
  void absorb(const WaitGraph& later, Nanos boundary);
  void code(Coder& coder);

  // In the order of the edges, and so by waiter.
  std::vector<Waits> sorted() const;
  // Where the threads of a group ran, by the samples of their long runs.
  SiteTimes runs_of(std::uint8_t group) const;
  // The throttled time of each cgroup, where the source only samples it.
  const std::map<std::string, Nanos>& sampled_throttling() const { return sampled_throttling_; }

 private:
  struct Hash {
    std::size_t operator()(const Edge& edge) const noexcept {
      const std::uint64_t word =
          std::uint64_t{edge.site} << 40 ^ std::uint64_t{edge.waiter} << 8 ^ edge.group;
      return static_cast<std::size_t>(word * 0x9e3779b97f4a7c15ULL >> 32);
    }
  };

  void on_rare_event(const Event& event, const Batch& batch);
  void add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

  const Selection& selection_;
  std::span<const std::uint8_t> groups_;
  std::unordered_map<Edge, WaitSeries, Hash> waits_;
  std::map<std::pair<std::uint8_t, SiteId>, Nanos> runs_;
  std::map<std::string, Nanos> sampled_throttling_;
};

// Returns the thread whose wake-up is `cause`, or kIdle.
inline ThreadId waking_thread(const Event* cause) {
  const bool by_task =
      cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::task;
  return by_task && is_thread(cause->waker().id) ? cause->waker().id : kIdle;
}

}  // namespace schedwhy
