#include "analysis/jobs/usual_wait.hpp"

#include <tuple>
#include <utility>

namespace schedwhy {
namespace {

using Role = MarkInterval::Role;

// Further kinds of sleep are ignored, since they cannot be common.
constexpr std::size_t kMostKinds = 24;
// If a kind of sleep occurs less often than this, every occurrence may be a stall.
constexpr std::size_t kLeastRecurrences = 3;
// Going to sleep and making a mark take this much running time by themselves.
constexpr Nanos kCallOverhead = 100 * kMicrosecond;
// An interpreter takes up to this long to see that its release has not come, and to sleep again.
constexpr Nanos kLongestRetry = 300 * kMicrosecond;
// What happens in this share of the iterations is part of the loop's normal behaviour.
constexpr Fraction kOften{1, 8};
// What holds for this share of the waits is taken to hold for the loop, so that a few stalls do not hide it.
constexpr Fraction kNearlyAllWaits{9, 10};
// A sleep is still at the edge of an iteration if this share of the work lies between it and its usual place.
constexpr Fraction kEdgeOfWork{1, 10};
// The period is steady if the middle half of the iterations differ by at most this share of the median.
constexpr Fraction kSteadyPeriodSpread{1, 5};
// A wait is unusual in its length, or in its distance from the mark, beyond so many times this percentile.
constexpr int kUsualPercentile = 90;
constexpr Nanos kUnusualFactor = 2;
// A timer is steady if that limit for the length is at most so many times the median length.
constexpr Nanos kSteadyTimerFactor = 4;
// An iteration keeps the loop's pace if it is at most this long, relative to the median one.
constexpr Fraction kKeepsPace{11, 10};

bool is_often(std::size_t count, std::size_t of) {
  return count >= kLeastRecurrences && Fraction(count, of) >= kOften;
}

// Returns the sleep nearest to the mark among those for which `wanted` holds, or null if there is none.
template <class Wanted>
const Sleep* nearest_to_mark(const MarkInterval& interval, Wanted wanted) {
  const Sleep* found = nullptr;
  for (const Sleep& sleep : interval.sleeps) {
    if (!wanted(sleep)) continue;
    if (interval.role == Role::after_end) return &sleep;
    found = &sleep;
  }
  return found;
}

// Returns the longest time that the thread ran between two of the interval's sleeps, or between a sleep and a
// mark.
Nanos longest_run(const MarkInterval& interval) {
  Nanos longest = 0;
  Nanos before = interval.from.running();
  for (const Sleep& sleep : interval.sleeps)
    longest = std::max(longest, sleep.begin.running() - std::exchange(before, sleep.begin.running()));
  return std::max(longest, interval.to.running() - before);
}

// The running time between a wait and the mark that it lies next to.
Nanos distance_of(const MarkInterval& interval, const ReleaseWait& wait) {
  return std::min(interval.distance_of(*wait.first), interval.distance_of(*wait.last));
}

// Whether the sleep lies at the edge of the iteration's work, and not in the middle of it.
bool at_boundary(const MarkInterval& interval, const Sleep& sleep, Nanos usual_distance) {
  const Nanos work = interval.to.running() - interval.from.running();
  return interval.role == Role::between_jobs ||
         interval.distance_of(sleep) <= usual_distance + kEdgeOfWork.of(work);
}

// The evidence that one kind of sleep is the loop's wait. Each count is a number of intervals.
struct KindEvidence {
  SleepKind kind;
  std::size_t near_mark = 0;       // it is the sleep nearest to the mark, or next to that one
  std::size_t call_near_mark = 0;  // the same, whatever woke it
  std::size_t at_boundary = 0;     // it is near the mark, and at the edge of the work
  // Each interval has one likeliest wait. That is its longest sleep if it lies between an end and a start,
  // and otherwise the sleep nearest to the mark. These two say how often, and for how long, it was of this
  // kind.
  std::size_t likeliest = 0;
  Nanos time_as_likeliest = 0;
};

std::vector<KindEvidence> list_kinds(std::span<const MarkInterval* const> intervals) {
  std::vector<KindEvidence> kinds;
  // A sleep whose waker was not seen becomes a kind of its own only if no other kind matches it.
  for (const bool partly_seen : {false, true}) {
    for (const MarkInterval* interval : intervals) {
      for (const Sleep& sleep : interval->sleeps) {
        if ((sleep.waker.kind == WakerKind::unknown) != partly_seen || kinds.size() == kMostKinds) continue;
        if (std::ranges::none_of(kinds, [&](const KindEvidence& known) { return known.kind.matches(sleep); }))
          kinds.push_back({SleepKind::of(sleep)});
      }
    }
  }
  return kinds;
}

void weigh(const MarkInterval& interval, std::vector<KindEvidence>& kinds) {
  if (interval.sleeps.empty()) return;
  const Sleep& nearest = interval.role == Role::after_end ? interval.sleeps.front() : interval.sleeps.back();
  const Sleep& likeliest = interval.role == Role::between_jobs
                               ? *std::ranges::max_element(interval.sleeps, {}, &Sleep::length)
                               : nearest;
  for (KindEvidence& evidence : kinds) {
    bool same_call = false;
    bool same = false;
    for (const Sleep& sleep : interval.sleeps) {
      if (!at_boundary(interval, sleep, interval.distance_of(nearest))) continue;
      same_call |= evidence.kind.has_call_of(sleep);
      same |= evidence.kind.matches(sleep);
    }
    evidence.call_near_mark += same_call ? 1 : 0;
    evidence.near_mark += same ? 1 : 0;
    evidence.at_boundary += same && at_boundary(interval, nearest, 0) ? 1 : 0;
    if (!evidence.kind.matches(likeliest)) continue;
    ++evidence.likeliest;
    evidence.time_as_likeliest += likeliest.length();
  }
}

}  // namespace

UsualWait::UsualWait(std::span<const MarkInterval> intervals, const UsualWait* earlier) {
  Intervals with_waits;
  std::vector<Nanos> iterations;
  for (const MarkInterval& interval : intervals) {
    if (interval.role == Role::job) continue;
    with_waits.push_back(&interval);
    if (interval.iteration > 0) iterations.push_back(interval.iteration);
  }
  if (!iterations.empty()) {
    iteration_ = quantile(iterations, 50);
    steady_period_ =
        Fraction(quantile(iterations, 75) - quantile(iterations, 25), iteration_) <= kSteadyPeriodSpread;
  }
  choose_kinds(with_waits, earlier);
  if (kind_) measure(with_waits);
}

void UsualWait::choose_kinds(const Intervals& intervals, const UsualWait* earlier) {
  std::vector<KindEvidence> kinds = list_kinds(intervals);
  if (kinds.empty()) return;
  for (const MarkInterval* interval : intervals) weigh(*interval, kinds);
  const auto in_most = [&](std::size_t count) { return 2 * count >= intervals.size(); };
  const KindEvidence* best = &*std::ranges::max_element(kinds, {}, [&](const KindEvidence& one) {
    return std::tuple(in_most(one.call_near_mark), one.likeliest);
  });

  // The earlier kind stays while it is still near most marks, or a lock that is contended for many iterations
  // would become the loop's wait. Only a timer may replace it.
  const bool by_timer = best->kind.waker == WakerKind::timer;
  const auto known = std::ranges::find_if(kinds, [&](const KindEvidence& one) {
    return earlier != nullptr && earlier->kind_ == one.kind && in_most(one.near_mark);
  });
  if (known != kinds.end() && (!by_timer || known->kind.waker == WakerKind::timer)) best = &*known;
  const bool new_in_the_middle =
      earlier != nullptr && !earlier->kind_ && !by_timer && 2 * best->at_boundary < best->near_mark;
  // If work comes in batches, most iterations have no wait, but the thread still waits for most of its time.
  Nanos all_time = 0;
  for (const MarkInterval* interval : intervals)
    all_time += std::max(interval->iteration, interval->length());
  const bool between_batches =
      is_often(best->at_boundary, intervals.size()) && 2 * best->time_as_likeliest > all_time;
  if ((in_most(best->call_near_mark) && !new_in_the_middle) || between_batches) kind_ = best->kind;

  for (const KindEvidence& other : kinds) {
    if (other.kind == kind_) continue;
    // A kind that mostly occurs together with the usual wait is a sleep inside the job, and no substitute for
    // the wait.
    std::size_t alone = 0;
    std::size_t beside = 0;
    for (const MarkInterval* interval : intervals) {
      if (other.kind.occurs_in(*interval)) ++(occurs_in(*interval) ? beside : alone);
    }
    if (alone >= kLeastRecurrences && alone > beside) recurring_.push_back(other.kind);
  }
}

// Returns the sleeps that are like the usual wait, nearest to the mark first. With `join`, a sleep that timed
// out and the sleep that retries it are one wait.
std::vector<ReleaseWait> UsualWait::waits_in(const MarkInterval& interval, bool join) const {
  // A plain sleep may also be a step of the job. So it counts as retried only if the run after it is short
  // compared with the job's work.
  const Nanos longest_plain_retry = interval.role == Role::between_jobs || !join
                                        ? kLongestRetry
                                        : std::min(kLongestRetry, longest_run(interval) / 2);
  const auto is_retried = [&](const Sleep* sleep) {
    if (!join || sleep == &interval.sleeps.back() || sleep->waker.kind != WakerKind::timer) return false;
    const bool timed_out = sleep->call == WaitCall::poll || sleep->call == WaitCall::futex;
    return SleepKind::of(*sleep).has_call_of(sleep[1]) &&
           sleep[1].begin.running() - sleep->begin.running() <=
               (timed_out ? kLongestRetry : longest_plain_retry);
  };
  std::vector<ReleaseWait> waits;
  for (std::size_t at = 0; at < interval.sleeps.size(); ++at) {
    ReleaseWait wait{&interval.sleeps[at], &interval.sleeps[at], interval.sleeps[at].length()};
    bool is_alike = matches(*wait.first);
    for (; is_retried(wait.last); ++at) {
      wait.idle += (++wait.last)->length();
      is_alike |= matches(*wait.last);
    }
    if (is_alike) waits.push_back(wait);
  }
  if (interval.role != Role::after_end) std::ranges::reverse(waits);
  return waits;
}

void UsualWait::measure(const Intervals& intervals) {
  const auto retried = std::ranges::count_if(intervals, [this](const MarkInterval* interval) {
    if (interval->sleeps.size() < 2) return false;
    const std::vector<ReleaseWait> waits = waits_in(*interval, true);
    return !waits.empty() && waits.front().first != waits.front().last;
  });
  retries_ = is_often(static_cast<std::size_t>(retried), intervals.size());

  std::vector<Nanos> lengths;
  std::vector<Nanos> distances;
  std::vector<Nanos> inner_distances;
  std::vector<Nanos> counts;
  std::vector<Waker> wakers;
  std::size_t by_timer = 0;
  std::size_t in_the_middle = 0;
  for (const MarkInterval* interval : intervals) {
    const std::vector<ReleaseWait> waits = waits_in(*interval, retries_);
    if (waits.empty()) continue;
    Nanos length = waits.front().idle;
    for (std::size_t i = 1; i < waits.size() && interval->role == Role::between_jobs; ++i)
      length += waits[i].idle;
    lengths.push_back(length);
    distances.push_back(distance_of(*interval, waits.front()));
    if (waits.size() > 1) inner_distances.push_back(distance_of(*interval, waits[1]));
    counts.push_back(std::ssize(waits));
    wakers.push_back(waits.front().last->waker);
    // Whatever ended a wait after some timeouts could also end one before its first timeout.
    const SleepKind ending = SleepKind::of(*waits.front().last);
    if (!matches(*waits.front().last) && std::ranges::count(recurring_, ending) == 0)
      recurring_.push_back(ending);
    by_timer += wakers.back().kind == WakerKind::timer ? 1 : 0;
    in_the_middle +=
        at_boundary(*interval, *waits.front().first, 0) || at_boundary(*interval, *waits.front().last, 0) ? 0
                                                                                                          : 1;
  }
  if (lengths.empty()) return;
  length_ = quantile(lengths, 50);
  most_idle_ = kUnusualFactor * quantile(lengths, kUsualPercentile);
  // A timer does not wait for work to arrive. Neither does a steady loop that sleeps in the middle of its
  // work: it waits for a helper thread.
  const bool steady_timer =
      Fraction(by_timer, lengths.size()) >= kNearlyAllWaits && most_idle_ <= kSteadyTimerFactor * length_;
  bounded_ = steady_timer || (steady_period_ && 2 * in_the_middle > lengths.size());
  distance_ = quantile(distances, 50);
  far_distance_ = kUnusualFactor * quantile(distances, kUsualPercentile) + kCallOverhead;
  if (!inner_distances.empty()) inner_distance_ = quantile(inner_distances, 50);
  count_ = static_cast<std::size_t>(quantile(counts, 50));
  steady_count_ = quantile(counts, kUsualPercentile) == quantile(counts, 50);
  const auto middle = wakers.begin() + std::ssize(wakers) / 2;
  std::ranges::nth_element(wakers, middle, {}, &Waker::id);
  if (Fraction(std::ranges::count(wakers, *middle), wakers.size()) >= kNearlyAllWaits) waker_ = *middle;
}

std::optional<ReleaseWait> UsualWait::find(const MarkInterval& interval) const {
  return occurs_in(interval) ? find_usual(interval) : find_unusual(interval);
}

std::optional<ReleaseWait> UsualWait::find_usual(const MarkInterval& interval) const {
  const std::vector<ReleaseWait> waits = waits_in(interval, retries_);
  ReleaseWait wait = waits.front();
  const bool one_kind_of_mark = interval.role != Role::between_jobs;
  const Nanos distance = distance_of(interval, wait);
  // After an overrun the wait is skipped, and only the sleeps inside the job are left.
  if (one_kind_of_mark && waits.size() < count_ && inner_distance_ > far_distance_ &&
      2 * distance > distance_ + inner_distance_)
    return std::nullopt;
  for (std::size_t i = 1; i < waits.size() && !one_kind_of_mark; ++i) wait.idle += waits[i].idle;

  // A wait for a lock looks like a wait for a condition, and all timed sleeps look alike. These signs show
  // that a long sleep may not be the wait for the release.
  const Sleep& last = *wait.last;
  const bool one_too_many = steady_count_ && waits.size() > count_;
  const bool out_of_place = one_kind_of_mark && steady_period_ && distance > far_distance_;
  const bool by_another_waker = waker_ && last.waker.kind == WakerKind::task && last.waker != *waker_ &&
                                (last.call == WaitCall::futex || last.call == WaitCall::unknown);
  wait.doubtful = wait.idle > most_idle_ && (bounded_ || one_too_many || out_of_place || by_another_waker);
  if (wait.doubtful) wait.idle = most_idle_;
  return wait;
}

std::optional<ReleaseWait> UsualWait::find_unusual(const MarkInterval& interval) const {
  const auto recurs = [this](const Sleep& sleep) {
    return std::ranges::any_of(recurring_, [&](SleepKind kind) { return kind.matches(sleep); });
  };
  // A lock is a futex too, so being in that call is no sign of the usual wait.
  const auto in_usual_call = [this](const Sleep& sleep) {
    return kind_ && kind_->call == sleep.call && sleep.call != WaitCall::unknown &&
           sleep.call != WaitCall::futex;
  };
  const Sleep* nearest =
      nearest_to_mark(interval, [&](const Sleep& sleep) { return recurs(sleep) || in_usual_call(sleep); });
  if (nearest == nullptr) return std::nullopt;
  const Sleep& wait = *nearest;
  const bool in_the_middle = !at_boundary(interval, wait, distance_);
  if (in_the_middle && wait.waker.kind != WakerKind::timer) return std::nullopt;

  // If the iteration is no longer than the others, then the sleep only used up spare time.
  const bool keeps_pace = interval.iteration > 0 && Fraction(interval.iteration, iteration_) <= kKeepsPace;
  if (recurs(wait) && keeps_pace) return ReleaseWait{&wait, &wait, wait.length()};
  if (in_the_middle) return std::nullopt;
  // A call like poll can be ended by any of its events, after any time. But if a timeout usually ends it, it
  // cannot last longer than that.
  const bool same_call = kind_ && kind_->has_call_of(wait);
  if (recurs(wait) && same_call && kind_->waker != WakerKind::timer)
    return ReleaseWait{&wait, &wait, wait.length()};
  return ReleaseWait{&wait, &wait, same_call ? std::min(wait.length(), most_idle_) : 0, true};
}

}  // namespace schedwhy
