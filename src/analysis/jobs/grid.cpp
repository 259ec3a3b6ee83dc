#include "analysis/jobs/grid.hpp"

#include <cstdlib>

namespace schedwhy {
namespace {

constexpr std::size_t kMostSleepsInAPeriod = 6;
constexpr std::size_t kLeastTicks = 8;
// Timers and their slack cannot keep a shorter period apart from noise.
constexpr Nanos kShortestPeriod = 200 * kMicrosecond;

// The times that often lie between two wake-ups, shortest first.
std::vector<Nanos> likely_periods(const std::vector<Nanos>& wakes) {
  constexpr std::size_t kSample = 128;
  constexpr std::size_t kMostPeriods = 8;
  const std::size_t count = std::min(wakes.size(), kSample);
  const std::span sample = std::span(wakes).subspan((wakes.size() - count) / 2, count);
  std::vector<Nanos> gaps;
  for (std::size_t lag = 1; lag <= kMostSleepsInAPeriod; ++lag) {
    for (std::size_t i = lag; i < count; ++i) gaps.push_back(sample[i] - sample[i - lag]);
  }
  std::ranges::sort(gaps);
  std::vector<std::size_t> peers(gaps.size());
  for (std::size_t first = 0, end = 0; first < gaps.size(); ++first) {
    while (end < gaps.size() && gaps[end] <= gaps[first] + gaps[first] / 100 + 20 * kMicrosecond) ++end;
    peers[first] = end - first;
  }
  const std::size_t enough = std::max({std::ranges::max(peers) / 3, count / 8, kLeastTicks / 2});
  std::vector<Nanos> periods;
  for (std::size_t at = 0; at < gaps.size() && periods.size() < kMostPeriods; ++at) {
    if (peers[at] < enough || gaps[at] < kShortestPeriod) continue;
    at = std::max_element(&peers[at], &peers[at] + peers[at]) - peers.data();
    periods.push_back(gaps[at + peers[at] / 2]);
    at += peers[at] - 1;
  }
  return periods;
}

// Follows one clock through the wake-ups, as a phase-locked loop would.
class Follower {
 public:
  Follower(Sleeps sleeps, const Picks& among, const std::vector<Nanos>& wakes, Nanos period)
      : sleeps_(sleeps), among_(among), wakes_(wakes), period_(period), tolerance_(period / 10) {}

  // Strictly, since the sleeps of a loop that is catching up come roughly a period apart too.
  bool repeats(std::size_t place) const {
    int repeats = 0;
    for (Nanos ticks = 1; ticks <= 3; ++ticks) repeats += exactly(wakes_[place] + ticks * period_) ? 1 : 0;
    return repeats >= 2;
  }

  // Returns places in `among`, or none if the fit is no better than chance.
  Picks follow(std::size_t seed) {
    Picks hits;
    std::vector<Nanos> errors;
    Nanos ticks = 0;
    std::size_t seeds = 0;
    for (std::optional<std::size_t> next = seed; next; next = reseed(hits)) {
      if (++seeds > 4 + hits.size() / 4) return {};
      lock_on(*next, hits, errors);
      ticks += (wakes_[hits.back()] - wakes_[*next]) / period_;
    }
    if (errors.size() < kLeastTicks) return {};
    // Among random wake-ups, the nearest is a quarter of their distance away from any given time.
    const Nanos distance = (wakes_[hits.back()] - wakes_[hits.front()]) / (hits.back() - hits.front());
    const Nanos closer = 25 + 800 / std::ssize(errors);  // a few can be close by chance
    const bool fits =
        2 * std::ssize(errors) > ticks && closer * quantile(errors, 50) < std::min(distance, period_);
    if (!fits) return {};
    add_earlier_ones(hits);
    sort_out_doubtful_ones(hits);
    return hits;
  }

 private:
  const Sleep& sleep(std::size_t place) const { return sleeps_[among_[place]]; }
  std::size_t first_from(Nanos time) const { return std::ranges::lower_bound(wakes_, time) - wakes_.begin(); }

  std::optional<std::size_t> near(Nanos time) const {
    std::optional<std::size_t> best;
    for (std::size_t at = first_from(time - tolerance_);
         at < wakes_.size() && wakes_[at] <= time + tolerance_; ++at) {
      if (!best || std::abs(wakes_[at] - time) < std::abs(wakes_[*best] - time)) best = at;
    }
    return best;
  }

  std::optional<std::size_t> exactly(Nanos time) const {
    const std::optional<std::size_t> found = near(time);
    return found && std::abs(wakes_[*found] - time) < tolerance_ / 6 ? found : std::nullopt;
  }

  // The first iterations may lie before a stall, and be too few to start from.
  void add_earlier_ones(Picks& hits) const {
    constexpr int kMostMisses = 64;
    Nanos tick = wakes_[hits.front()];
    for (int misses = 0; misses < kMostMisses && tick > wakes_.front();) {
      const std::optional<std::size_t> hit = exactly(tick -= period_);
      misses = hit && *hit < hits.front() ? 0 : misses + 1;
      if (misses == 0) hits.insert(hits.begin(), static_cast<std::uint32_t>(*hit));
    }
  }

  // Until the ticks have come to nothing for a while.
  void lock_on(std::size_t seed, Picks& hits, std::vector<Nanos>& errors) const {
    constexpr int kMostMisses = 12;
    hits.push_back(static_cast<std::uint32_t>(seed));
    Nanos tick = wakes_[seed];
    Nanos period = period_;
    for (int misses = 0; misses < kMostMisses;) {
      tick += period;
      const std::optional<std::size_t> hit = near(tick);
      // After a miss the loop may be catching up, and any of its other sleeps may end near a tick.
      const bool trusted = hit && *hit > hits.back() &&
                           (misses == 0 || std::abs(wakes_[*hit] - tick) < tolerance_ / 8 || repeats(*hit));
      misses = trusted ? 0 : misses + 1;
      if (!trusted) continue;
      const Nanos error = wakes_[*hit] - tick;
      hits.push_back(static_cast<std::uint32_t>(*hit));
      errors.push_back(std::abs(error));
      // A timer can be late, but never early.
      tick += error < 0 ? error / 2 : error / 8;
      period += std::clamp(error, -tolerance_ / 8, tolerance_ / 8) / 32;
    }
  }

  // A loop may restart its clock after an overrun. Its wait is then known by its usual length.
  std::optional<std::size_t> reseed(const Picks& hits) const {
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

  // The iterations' other sleeps are known by their length, where that is constant.
  void sort_out_doubtful_ones(Picks& hits) const {
    Picks others;
    for (std::uint32_t at = hits.front(); at < hits.back(); ++at) {
      if (!std::ranges::binary_search(hits, at)) others.push_back(at);
    }
    const Typical other =
        Typical::of(others.size(), [&](std::size_t i) { return sleep(others[i]).length(); });
    const auto like_the_others = [&](std::size_t at) {
      return 4 * others.size() > hits.size() &&
             std::abs(sleep(at).length() - other.median) <= 2 * other.spread + other.median / 50;
    };
    const auto adjacent = [&](std::size_t i) {
      return 2 * (wakes_[hits[i + 1]] - wakes_[hits[i]]) < 3 * period_;
    };
    Picks kept;
    for (std::size_t i = 0; i < hits.size(); ++i) {
      // While the loop catches up, such a sleep can end on a tick by chance.
      const bool beside_a_miss = (i > 0 && !adjacent(i - 1)) || (i + 1 < hits.size() && !adjacent(i));
      if (!beside_a_miss || 20 * other.spread > other.median || !like_the_others(hits[i]))
        kept.push_back(hits[i]);
    }
    // Any other sleep that lasts over a tick is the wait for it, however late it ends.
    for (const std::uint32_t at : others) {
      const Nanos before = wakes_[std::ranges::lower_bound(hits, at)[-1]];
      const Nanos tick = before + (wakes_[at] - before) / period_ * period_;
      if (tick > before && sleep(at).begin.time < tick && !like_the_others(at)) kept.push_back(at);
    }
    std::ranges::sort(kept);
    hits = std::move(kept);
  }

  Sleeps sleeps_;
  const Picks& among_;
  const std::vector<Nanos>& wakes_;
  Nanos period_;
  Nanos tolerance_;
};

}  // namespace

std::vector<Picks> find_grids(Sleeps sleeps, const Picks& among) {
  if (among.size() <= kLeastTicks) return {};
  const Nanos usual_gap = Typical::of(among.size() - 1, [&](std::size_t i) {
                            return sleeps[among[i + 1]].wake - sleeps[among[i]].wake;
                          }).median;
  if (usual_gap * static_cast<Nanos>(kMostSleepsInAPeriod) < kShortestPeriod) return {};
  std::vector<Nanos> wakes;
  for (const std::uint32_t pick : among) wakes.push_back(sleeps[pick].wake);

  std::vector<Picks> grids;
  for (const Nanos period : likely_periods(wakes)) {
    Follower follower(sleeps, among, wakes, period);
    std::vector<bool> taken(among.size());
    std::size_t seeds = 0;
    for (std::size_t seed = 0; seed < among.size() && seeds < 2 * kMostSleepsInAPeriod; ++seed) {
      if (!follower.repeats(seed)) continue;
      ++seeds;
      if (taken[seed]) continue;
      Picks hits = follower.follow(seed);
      if (hits.empty()) continue;
      for (std::uint32_t& hit : hits) {
        taken[hit] = true;
        hit = among[hit];
      }
      grids.push_back(std::move(hits));
    }
  }
  return grids;
}

}  // namespace schedwhy
