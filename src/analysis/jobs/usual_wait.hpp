#pragma once

#include <optional>

#include "analysis/jobs/sleep.hpp"

// Decides which sleep of a marked loop is its wait for the next release. docs/jobs.md gives the rules in
// words.

namespace schedwhy {

// A thread's time from one mark to the next.
struct MarkInterval {
  enum class Role : std::uint8_t {
    before_start,  // from start to start: the wait comes after the work
    after_end,     // from end to end: the wait comes before the work
    between_jobs,  // from an end to a start
    job,           // from a start to an end, with no wait in it
  };

  Role role = Role::job;
  Moment from;
  Moment to;
  Nanos iteration = 0;  // the time since the last mark of the kind that ends it; 0 if there was none
  std::vector<Sleep> sleeps = {};

  Nanos length() const { return to.time - from.time; }
  // Returns how long the thread ran between the sleep and the mark next to which the wait is expected.
  Nanos distance_of(const Sleep& sleep) const {
    return role == Role::after_end ? sleep.begin.running() - from.running()
                                   : to.running() - sleep.begin.running();
  }
};

// Sleeps are alike if they are in the same call and the same kind of thing ends them.
struct SleepKind {
  WaitCall call = WaitCall::unknown;
  WakerKind waker = WakerKind::unknown;

  static SleepKind of(const Sleep& sleep) { return {sleep.call, sleep.waker.kind}; }
  // A call or a waker that the source did not see matches any other.
  bool has_call_of(const Sleep& sleep) const {
    return call == sleep.call || call == WaitCall::unknown || sleep.call == WaitCall::unknown;
  }
  bool matches(const Sleep& sleep) const {
    return has_call_of(sleep) && (waker == sleep.waker.kind || waker == WakerKind::unknown ||
                                  sleep.waker.kind == WakerKind::unknown);
  }
  bool occurs_in(const MarkInterval& interval) const {
    return std::ranges::any_of(interval.sleeps, [this](const Sleep& sleep) { return matches(sleep); });
  }
  bool operator==(const SleepKind&) const = default;
};

// The wait for one release. It is one sleep, or several if the thread sleeps again whenever a timeout runs
// out.
struct ReleaseWait {
  const Sleep* first = nullptr;
  const Sleep* last = nullptr;  // its wake-up is the release
  Nanos idle = 0;               // how much of the interval is surely spent waiting for the release
  bool doubtful = false;        // it may be a stall, so `idle` is no more than a usual wait
};

// Describes how a loop usually waited for its releases in some consecutive iterations.
class UsualWait {
 public:
  // `earlier` describes the iterations before these, if there were any.
  UsualWait(std::span<const MarkInterval> intervals, const UsualWait* earlier);

  std::optional<ReleaseWait> find(const MarkInterval& interval) const;

  bool matches(const Sleep& sleep) const { return kind_ && kind_->matches(sleep); }
  bool occurs_in(const MarkInterval& interval) const { return kind_ && kind_->occurs_in(interval); }
  // The median length of the wait, and its median distance from the mark. Both are 0 if the loop does not
  // wait.
  Nanos length() const { return length_; }
  Nanos distance() const { return distance_; }
  // At most this much of a doubtful sleep counts as waiting for the release.
  Nanos most_idle() const { return most_idle_; }
  bool has_steady_period() const { return steady_period_; }

 private:
  using Intervals = std::vector<const MarkInterval*>;

  void choose_kinds(const Intervals& intervals, const UsualWait* earlier);
  void measure(const Intervals& intervals);
  std::vector<ReleaseWait> waits_in(const MarkInterval& interval, bool join) const;
  std::optional<ReleaseWait> find_usual(const MarkInterval& interval) const;
  std::optional<ReleaseWait> find_unusual(const MarkInterval& interval) const;

  std::optional<SleepKind> kind_;     // nothing if the loop usually does not wait
  std::vector<SleepKind> recurring_;  // other kinds that sometimes take its place
  Nanos iteration_ = 0;               // the median length of an iteration
  bool steady_period_ = false;
  bool retries_ = false;  // its wait often consists of several sleeps
  // Its wait does not depend on when work arrives, so a long one cannot mean that there was no work.
  bool bounded_ = false;
  Nanos length_ = 0;
  Nanos most_idle_ = 0;
  // A distance is the running time between a sleep and the mark.
  Nanos distance_ = 0;
  Nanos far_distance_ = 0;    // few waits are further from their mark
  Nanos inner_distance_ = 0;  // of the next sleep of the same kind, if an iteration has several
  std::size_t count_ = 0;     // the usual number of such sleeps in an iteration
  bool steady_count_ = false;
  std::optional<Waker> waker_;  // set if nearly all of the waits have the same waker
};

}  // namespace schedwhy
