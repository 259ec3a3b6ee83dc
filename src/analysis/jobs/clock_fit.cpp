#include "analysis/jobs/clock_fit.hpp"

#include <bit>
#include <cstdlib>

namespace schedwhy {
namespace {

// A period is looked for between wake-ups that are up to so many apart.
constexpr std::size_t kMostSleepsInAPeriod = 6;
// A clock needs so many wake-ups on its ticks, besides those that it was started from.
constexpr std::size_t kLeastTicks = 8;
// Timers have too much slack for a shorter period to be told from noise.
constexpr Nanos kShortestPeriod = 200 * kMicrosecond;

// Returns the gaps that are common between wake-ups, shortest first. Each is a candidate for the period.
std::vector<Nanos> likely_periods(const std::vector<Nanos>& wakes) {
  constexpr std::size_t kMostPeriods = 8;
  // Gaps that are this close count as the same period.
  constexpr Tolerance kSamePeriod{{1, 100}, 20 * kMicrosecond};
  // A period is common if it has these shares of the commonest period's gaps and of the wake-ups.
  constexpr Fraction kShareOfCommonest{1, 3};
  constexpr Fraction kShareOfWakes{1, 8};
  const std::size_t count = std::min(wakes.size(), kSampleSize);
  const std::span sample = std::span(wakes).subspan((wakes.size() - count) / 2, count);
  std::vector<Nanos> gaps;
  for (std::size_t lag = 1; lag <= kMostSleepsInAPeriod; ++lag) {
    for (std::size_t i = lag; i < count; ++i) gaps.push_back(sample[i] - sample[i - lag]);
  }
  std::ranges::sort(gaps);
  std::vector<std::size_t> peers(gaps.size());
  for (std::size_t first = 0, end = 0; first < gaps.size(); ++first) {
    while (end < gaps.size() && gaps[end] <= gaps[first] + kSamePeriod.of(gaps[first])) ++end;
    peers[first] = end - first;
  }
  const std::size_t enough =
      std::max({kShareOfCommonest.of(std::ranges::max(peers)), kShareOfWakes.of(count), kLeastTicks / 2});
  std::vector<Nanos> periods;
  for (std::size_t at = 0; at < gaps.size() && periods.size() < kMostPeriods; ++at) {
    if (peers[at] < enough || gaps[at] < kShortestPeriod) continue;
    at = std::max_element(&peers[at], &peers[at] + peers[at]) - peers.data();
    periods.push_back(gaps[at + peers[at] / 2]);
    at += peers[at] - 1;
  }
  return periods;
}

// Finds the first wake-up from a time on. The search for clocks asks that some thousand times in a block of
// sleeps, so a table narrows each search to a slot of time.
class WakeUpFinder {
 public:
  // `wakes` are in order, and must outlive it.
  explicit WakeUpFinder(const std::vector<Nanos>& wakes)
      : wakes_(wakes),
        shift_(static_cast<int>(
            std::bit_width(static_cast<std::uint64_t>(wakes.back() - wakes.front()) / (2 * wakes.size())))) {
    for (std::size_t at = 0; at < wakes.size(); ++at) firsts_.resize(slot_of(wakes[at]) + 1, at);
    firsts_.push_back(wakes.size());
  }

  std::size_t first_from(Nanos time) const {
    if (time <= wakes_.front()) return 0;
    if (time > wakes_.back()) return wakes_.size();
    const Nanos* all = wakes_.data();
    const std::size_t slot = slot_of(time);
    return std::lower_bound(all + firsts_[slot], all + firsts_[slot + 1], time) - all;
  }

 private:
  std::size_t slot_of(Nanos time) const {
    return static_cast<std::size_t>((time - wakes_.front()) >> shift_);
  }

  const std::vector<Nanos>& wakes_;
  int shift_;
  std::vector<std::size_t> firsts_;  // by slot: the first wake-up in it or after it
};

// Follows one clock through the wake-ups, as a phase-locked loop would.
class ClockFit {
 public:
  ClockFit(Sleeps sleeps, const SleepIndices& among, const std::vector<Nanos>& wakes,
           const WakeUpFinder& finder, Nanos period)
      : sleeps_(sleeps),
        among_(among),
        wakes_(wakes),
        finder_(finder),
        period_(period),
        tolerance_(kNearTick.of(period)) {}

  // Whether this wake-up recurs on two of the next three ticks. The test is strict, because the sleeps of a
  // loop that is catching up come roughly a period apart too.
  bool repeats(std::size_t place) const {
    const bool first = has_wake_up_on(wakes_[place] + period_);
    const bool second = has_wake_up_on(wakes_[place] + 2 * period_);
    return first == second ? first : has_wake_up_on(wakes_[place] + 3 * period_);
  }

  // Returns the places in `among` of the wake-ups on the clock that ticks at `seed`. Returns none if they fit
  // no better than chance.
  SleepIndices follow(std::size_t seed) {
    // The search gives up if it must start the clock more often than a few times, plus a share of its hits.
    constexpr std::size_t kFreeStarts = 4;
    constexpr Fraction kStartsPerHit{1, 4};
    // Among random wake-ups, the nearest to any tick is a quarter of their distance away. The median error
    // must be a far smaller part of that distance, and smaller still for a few hits, which can be close by
    // chance.
    constexpr Nanos kDistancePerError = 25;
    constexpr Nanos kPenaltyForFewHits = 800;
    SleepIndices hits;
    std::vector<Nanos> errors;
    Nanos ticks = 0;
    std::size_t seeds = 0;
    for (std::optional<std::size_t> next = seed; next; next = reseed(hits)) {
      if (++seeds > kFreeStarts + kStartsPerHit.of(hits.size())) return {};
      lock_on(*next, hits, errors);
      ticks += (wakes_[hits.back()] - wakes_[*next]) / period_;
    }
    if (errors.size() < kLeastTicks) return {};
    const Nanos distance = (wakes_[hits.back()] - wakes_[hits.front()]) / (hits.back() - hits.front());
    const Nanos closer = kDistancePerError + kPenaltyForFewHits / std::ssize(errors);
    const bool fits =
        2 * std::ssize(errors) > ticks && closer * quantile(errors, 50) < std::min(distance, period_);
    if (!fits) return {};
    add_earlier_hits(hits);
    correct_by_length(hits);
    return hits;
  }

 private:
  // A wake-up is near a tick within this share of the period. That distance is `tolerance_`.
  static constexpr Fraction kNearTick{1, 10};
  // It is exactly on the tick within this share of `tolerance_`.
  static constexpr Fraction kOnTick{1, 6};

  const Sleep& sleep(std::size_t place) const { return sleeps_[among_[place]]; }

  bool has_wake_up_on(Nanos tick) const {
    const Nanos error = kOnTick.of(tolerance_);
    const std::size_t at = finder_.first_from(tick - error + 1);
    return at < wakes_.size() && wakes_[at] < tick + error;
  }

  std::optional<std::size_t> near(Nanos time) const {
    std::optional<std::size_t> best;
    for (std::size_t at = finder_.first_from(time - tolerance_);
         at < wakes_.size() && wakes_[at] <= time + tolerance_; ++at) {
      if (!best || std::abs(wakes_[at] - time) < std::abs(wakes_[*best] - time)) best = at;
    }
    return best;
  }

  std::optional<std::size_t> exactly(Nanos time) const {
    const std::optional<std::size_t> found = near(time);
    return found && std::abs(wakes_[*found] - time) < kOnTick.of(tolerance_) ? found : std::nullopt;
  }

  // Follows the clock backwards. The first iterations may lie before a stall, and be too few to start the
  // clock from.
  void add_earlier_hits(SleepIndices& hits) const {
    constexpr int kMostMisses = 64;  // ticks in a row with no wake-up
    Nanos tick = wakes_[hits.front()];
    for (int misses = 0; misses < kMostMisses && tick > wakes_.front();) {
      const std::optional<std::size_t> hit = exactly(tick -= period_);
      misses = hit && *hit < hits.front() ? 0 : misses + 1;
      if (misses == 0) hits.insert(hits.begin(), static_cast<std::uint32_t>(*hit));
    }
  }

  // Follows the clock forwards from `seed`, until several ticks in a row have had no wake-up.
  void lock_on(std::size_t seed, SleepIndices& hits, std::vector<Nanos>& errors) const {
    constexpr int kMostMisses = 12;
    // A larger error is not trusted after a miss, and corrects the period no further.
    const Nanos small_error = tolerance_ / 8;
    // These shares of each error correct the clock. A timer can be late but never early, so an early wake-up
    // says more.
    constexpr Fraction kPhaseGainIfEarly{1, 2};
    constexpr Fraction kPhaseGainIfLate{1, 8};
    constexpr Fraction kPeriodGain{1, 32};
    hits.push_back(static_cast<std::uint32_t>(seed));
    Nanos tick = wakes_[seed];
    Nanos period = period_;
    for (int misses = 0; misses < kMostMisses;) {
      tick += period;
      const std::optional<std::size_t> hit = near(tick);
      // After a miss the loop may be catching up, and any of its other sleeps may end near a tick.
      const bool trusted = hit && *hit > hits.back() &&
                           (misses == 0 || std::abs(wakes_[*hit] - tick) < small_error || repeats(*hit));
      misses = trusted ? 0 : misses + 1;
      if (!trusted) continue;
      const Nanos error = wakes_[*hit] - tick;
      hits.push_back(static_cast<std::uint32_t>(*hit));
      errors.push_back(std::abs(error));
      tick += error < 0 ? kPhaseGainIfEarly.of(error) : kPhaseGainIfLate.of(error);
      period += kPeriodGain.of(std::clamp(error, -small_error, small_error));
    }
  }

  // A loop may restart its clock after an overrun. This finds the first wait on the new clock, by its usual
  // length.
  std::optional<std::size_t> reseed(const SleepIndices& hits) const {
    const Nanos usual =
        Typical::of(hits.size(), [&](std::size_t i) { return sleep(hits[i]).length(); }).median;
    std::optional<std::size_t> best;
    std::optional<Nanos> until;
    for (std::size_t at = hits.back() + 1; at < wakes_.size() && (!until || wakes_[at] < *until); ++at) {
      if (!repeats(at)) continue;
      if (!until) until = wakes_[at] + period_ - tolerance_;
      if (!best || std::abs(sleep(at).length() - usual) < std::abs(sleep(*best).length() - usual)) best = at;
    }
    return best;
  }

  // Corrects the hits by the length of the sleeps inside the iterations, if that length is constant.
  void correct_by_length(SleepIndices& hits) const {
    // Such sleeps are part of the loop only if there are more of them than this share of the hits.
    constexpr Fraction kLeastOthers{1, 4};
    // Their length is constant if its spread is at most this share of it.
    constexpr Fraction kConstantLength{1, 20};
    // A sleep is like them if its length is this close: so many spreads, plus a share of their length.
    constexpr Nanos kAlikeSpreads = 2;
    constexpr Fraction kAlikeShare{1, 50};
    // Two hits that are fewer periods apart than this have no missed tick between them.
    constexpr Fraction kAdjacentTicks{3, 2};
    SleepIndices others;
    for (std::uint32_t at = hits.front(); at < hits.back(); ++at) {
      if (!std::ranges::binary_search(hits, at)) others.push_back(at);
    }
    const Typical other =
        Typical::of(others.size(), [&](std::size_t i) { return sleep(others[i]).length(); });
    const auto like_the_others = [&](std::size_t at) {
      return Fraction(others.size(), hits.size()) > kLeastOthers &&
             std::abs(sleep(at).length() - other.median) <=
                 kAlikeSpreads * other.spread + kAlikeShare.of(other.median);
    };
    const auto adjacent = [&](std::size_t i) {
      return Fraction(wakes_[hits[i + 1]] - wakes_[hits[i]], period_) < kAdjacentTicks;
    };
    SleepIndices kept;
    for (std::size_t i = 0; i < hits.size(); ++i) {
      // While the loop catches up, a sleep inside an iteration can end on a tick by chance.
      const bool beside_a_miss = (i > 0 && !adjacent(i - 1)) || (i + 1 < hits.size() && !adjacent(i));
      if (!beside_a_miss || Fraction(other.spread, other.median) > kConstantLength ||
          !like_the_others(hits[i]))
        kept.push_back(hits[i]);
    }
    // If a tick falls into a sleep of another length, that sleep is the wait for the tick, however late it
    // ends.
    for (const std::uint32_t at : others) {
      const Nanos before = wakes_[std::ranges::lower_bound(hits, at)[-1]];
      const Nanos tick = before + (wakes_[at] - before) / period_ * period_;
      if (tick > before && sleep(at).begin.time < tick && !like_the_others(at)) kept.push_back(at);
    }
    std::ranges::sort(kept);
    hits = std::move(kept);
  }

  Sleeps sleeps_;
  const SleepIndices& among_;
  const std::vector<Nanos>& wakes_;
  const WakeUpFinder& finder_;
  Nanos period_;
  Nanos tolerance_;
};

}  // namespace

std::vector<SleepIndices> find_clock_ticks(Sleeps sleeps, const SleepIndices& among) {
  if (among.size() <= kLeastTicks) return {};
  const Nanos usual_gap = Typical::of(among.size() - 1, [&](std::size_t i) {
                            return sleeps[among[i + 1]].wake - sleeps[among[i]].wake;
                          }).median;
  if (usual_gap * static_cast<Nanos>(kMostSleepsInAPeriod) < kShortestPeriod) return {};
  std::vector<Nanos> wakes;
  for (const std::uint32_t index : among) wakes.push_back(sleeps[index].wake);

  std::vector<SleepIndices> clocks;
  const WakeUpFinder finder(wakes);
  for (const Nanos period : likely_periods(wakes)) {
    ClockFit fit(sleeps, among, wakes, finder, period);
    std::vector<bool> taken(among.size());
    std::size_t seeds = 0;
    for (std::size_t seed = 0; seed < among.size() && seeds < 2 * kMostSleepsInAPeriod; ++seed) {
      if (!fit.repeats(seed)) continue;
      ++seeds;
      if (taken[seed]) continue;
      SleepIndices hits = fit.follow(seed);
      if (hits.empty()) continue;
      for (std::uint32_t& hit : hits) {
        taken[hit] = true;
        hit = among[hit];
      }
      clocks.push_back(std::move(hits));
    }
  }
  return clocks;
}

}  // namespace schedwhy
