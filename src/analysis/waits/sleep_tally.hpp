#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "analysis/totals/tally_join.hpp"
#include "base/flat_map.hpp"
#include "state/observer.hpp"

namespace schedwhy {

class Coder;

// The sleeps of one thread at one site. Those without a site are told apart by their kind of call, and by
// whether a thread ended them.
struct SleepClass {
  ThreadId thread = 0;
  SiteId site = kNoSite;
  WaitCall call = WaitCall::unknown;
  bool ended_by_thread = false;

  [[gnu::always_inline]] static SleepClass of(ThreadId id, const ThreadState& was, const Event* cause) {
    if (was.site != kNoSite) return {id, was.site};
    return {id, kNoSite, was.call,
            cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::task};
  }
  std::uint64_t packed() const {
    return std::uint64_t{thread} << 32 | site << kSiteShift | static_cast<std::uint32_t>(call) << 1 |
           (ended_by_thread ? 1U : 0U);
  }
  void code(Coder& coder);
};

// Sums the sleeps of all threads by class, over the whole trace, since a thread's habits do not depend on
// what the user asks about. Partial results can be merged, so it can run in the parallel pass for the totals.
class SleepTally {
 public:
  struct SleepSums {
    SleepClass of;
    std::int64_t count = 0;
    Nanos time = 0;
    Nanos longest = 0;
    Nanos in_window = 0;
    TimeRange span = {};            // from the start of the first to the end of the last
    std::int64_t in_frames = 0;     // after the start mark of a frame, and before its end mark
    std::int64_t before_marks = 0;  // before the thread's first frame mark in this part of the trace
    // How many were ended by a thread that had slept at another site meanwhile, and the last such site.
    std::int64_t behind_sleeper = 0;
    SiteId site_of_waker = kNoSite;

    void code(Coder& coder);
  };

  explicit SleepTally(TimeRange window) : window_(window) {}

  static bool counts(const ThreadState& was) {
    return was.state == State::sleeping || was.detail == Detail::off_core;
  }
  // Call these three only if `counts` holds. `add` does what the other two do together.
  [[gnu::always_inline]] void add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    add_habit(id, was, end, cause).in_window += time_in_window(was, end);
  }
  void add_time_in_window(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    entry_of(SleepClass::of(id, was, cause)).in_window += time_in_window(was, end);
  }
  [[gnu::always_inline]] SleepSums& add_habit(ThreadId id, const ThreadState& was, Nanos end,
                                              const Event* cause) {
    SleepSums& sleeps = entry_of(SleepClass::of(id, was, cause));
    if (sleeps.count++ == 0) sleeps.span.start = was.since;
    sleeps.span.end = end;
    sleeps.time += end - was.since;
    sleeps.longest = std::max(sleeps.longest, end - was.since);
    if (was.site != kNoSite) note_waker(sleeps, was, end, cause);
    const auto frames = frames_.empty() ? frames_.end() : frames_.find(id);
    if (frames == frames_.end()) {
      ++sleeps.before_marks;
    } else if (frames->second.is_open) {
      ++sleeps.in_frames;
    }
    return sleeps;
  }
  void on_mark(ThreadId id, MarkKind kind);
  void absorb(const SleepTally& later, const TallyJoin& join = {});
  void code(Coder& coder);
  // These two are for an endless capture, which reuses the ids of threads and sites.
  void forget_if(const std::function<bool(const SleepSums&)>& is_outdated);
  void forget_marks(ThreadId id) { frames_.erase(id); }

  // In no particular order.
  const std::vector<SleepSums>& all() const { return sleeps_; }
  // Whether the thread marks both the starts and the ends of its frames.
  bool has_whole_frames(ThreadId id) const;

 private:
  struct Frames {
    bool is_open = false;
    bool has_starts = false;
    bool has_ends = false;

    void code(Coder& coder);
  };
  struct LastSleep {
    Nanos end = 0;
    SiteId site = kNoSite;

    void code(Coder& coder);
  };
  struct WakeUp {
    SleepClass of;
    Nanos asleep_since = 0;
    ThreadId waker = 0;

    void code(Coder& coder);
  };

  [[gnu::always_inline]] Nanos time_in_window(const ThreadState& was, Nanos end) const {
    return was.state == State::sleeping ? window_.clip(was.since, end).length() : 0;
  }
  [[gnu::always_inline]] SleepSums& entry_of(SleepClass sleeps) {
    const std::uint32_t* place = places_.find(sleeps.packed());
    if (place == nullptr) [[unlikely]]
      return add_entry(sleeps);
    return sleeps_[*place];
  }
  [[gnu::always_inline]] void note_waker(SleepSums& sleeps, const ThreadState& was, Nanos end,
                                         const Event* cause) {
    const bool has_waker =
        cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::task;
    if (has_waker) count_wake_up({sleeps.of, was.since, cause->waker().id}, sleeps);
    if (sleeps.of.thread >= last_sleeps_.size()) [[unlikely]]
      last_sleeps_.resize(sleeps.of.thread + 1);
    last_sleeps_[sleeps.of.thread] = {end, was.site};
  }
  [[gnu::always_inline]] void count_wake_up(const WakeUp& wake_up, SleepSums& sleeps) {
    const LastSleep waker = last_sleep_of(wake_up.waker);
    if (waker.end > wake_up.asleep_since && waker.site != sleeps.of.site) {
      ++sleeps.behind_sleeper;
      sleeps.site_of_waker = waker.site;
    } else if (waker.end == 0 && last_sleep_of(sleeps.of.thread).end == 0) [[unlikely]] {
      first_wake_ups_.push_back(wake_up);
    }
  }
  LastSleep last_sleep_of(ThreadId id) const {
    return id < last_sleeps_.size() ? last_sleeps_[id] : LastSleep();
  }
  SleepSums& add_entry(SleepClass sleeps);

  TimeRange window_;
  std::vector<SleepSums> sleeps_;
  FlatMap<std::uint32_t> places_;  // by class
  std::unordered_map<ThreadId, Frames> frames_;
  std::vector<LastSleep> last_sleeps_;  // by id, of those with a site
  // The waker of a thread's first sleep may have slept last in an earlier part of the trace.
  std::vector<WakeUp> first_wake_ups_;
};

}  // namespace schedwhy
