// Proposes sets of sleeps that are alike, keeps those that come regularly, and takes the one that holds most
// of the thread's slack. docs/jobs.md gives the reasons.
#include "analysis/jobs/inference.hpp"

#include <cmath>
#include <iterator>
#include <utility>

#include "analysis/jobs/grid.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kLeastSleeps = 4;
// With fewer than this, chance makes a rough rhythm too often.
constexpr std::size_t kEnoughSleeps = 9;

// On a busy core everything happens at the ticks of the scheduler, so a clock alone makes no loop.
constexpr double kLeastRegularity = 0.45;

enum class Basis : std::uint8_t { group, length, grid };

struct Candidate {
  Rhythm rhythm;
  double slack = 0;
};

bool may_be_timer(Sleeps sleeps, const Picks& group) {
  for (const std::uint32_t pick : group) {
    if (const WakerKind kind = sleeps[pick].waker.kind; kind != WakerKind::unknown)
      return kind == WakerKind::timer;
  }
  return true;
}

// Sleeps in the same call that the same thing ends. Any thread may also stand in for another.
std::vector<Picks> group_alike(Sleeps sleeps) {
  constexpr std::size_t kMostGroups = 16;
  struct Group {
    Waker waker;
    WaitCall call;
    Picks picks;
  };
  std::vector<Group> groups;
  Picks by_threads;
  for (std::uint32_t at = 0; at < sleeps.size(); ++at) {
    const Sleep& sleep = sleeps[at];
    if (sleep.waker.kind == WakerKind::task) by_threads.push_back(at);
    auto group = std::ranges::find_if(
        groups, [&](const Group& known) { return known.waker == sleep.waker && known.call == sleep.call; });
    if (group == groups.end()) {
      group =
          groups.size() < kMostGroups
              ? groups.emplace(group)
              : std::ranges::min_element(groups, {}, [](const Group& known) { return known.picks.size(); });
      *group = {sleep.waker, sleep.call, {}};
    }
    group->picks.push_back(at);
  }
  // Where the kernel left out a wake-up, it was most likely the usual one for that call.
  for (Group& unseen : groups) {
    if (unseen.waker.kind != WakerKind::unknown) continue;
    Group* usual = &unseen;
    for (Group& group : groups) {
      if (group.call == unseen.call && group.picks.size() > usual->picks.size()) usual = &group;
    }
    if (usual == &unseen) continue;
    Picks both;
    std::ranges::merge(usual->picks, std::exchange(unseen.picks, {}), std::back_inserter(both));
    usual->picks = std::move(both);
  }
  // A wait for a lock is ended by a thread too, but in another call.
  if (!by_threads.empty()) {
    const auto call = static_cast<WaitCall>(Typical::of(by_threads.size(), [&](std::size_t i) {
                                              return static_cast<Nanos>(sleeps[by_threads[i]].call);
                                            }).median);
    std::erase_if(by_threads, [&](std::uint32_t at) { return sleeps[at].call != call; });
  }
  std::vector<Picks> alike;
  bool several_threads = true;
  for (Group& group : groups) {
    // A few strays do not make a second waker.
    if (group.waker.kind == WakerKind::task && 10 * group.picks.size() > 9 * by_threads.size())
      several_threads = false;
    alike.push_back(std::move(group.picks));
  }
  if (several_threads) alike.push_back(std::move(by_threads));
  std::erase_if(alike, [](const Picks& picks) { return picks.size() < kLeastSleeps; });
  return alike;
}

// Lengths that part a group's long sleeps from its short ones: wide gaps, and the edge of a constant length.
std::vector<Nanos> dividing_lengths(Sleeps sleeps, const Picks& group) {
  constexpr std::size_t kSample = 128;
  constexpr std::size_t kMostGaps = 3;
  std::vector<Nanos> lengths;
  const std::size_t count = std::min(group.size(), kSample);
  for (const std::uint32_t pick : std::span(group).subspan((group.size() - count) / 2, count))
    lengths.push_back(sleeps[pick].length());
  if (std::ranges::max(lengths) < 100 * kMicrosecond) return {};
  std::ranges::sort(lengths);
  std::vector<Nanos> dividers;
  for (std::size_t at = count - kLeastSleeps; at > 0 && dividers.size() < kMostGaps; --at) {
    if (lengths[at] > lengths[at - 1] + lengths[at - 1] / 4 + 50 * kMicrosecond)
      dividers.push_back((lengths[at] + lengths[at - 1]) / 2);
  }
  if (!may_be_timer(sleeps, group)) return dividers;
  for (std::size_t end = count, peers = std::max(count / 8, kLeastSleeps); end > peers; --end) {
    const Nanos shortest = lengths[end - peers];
    if (lengths[end - 1] - shortest > shortest / 100 + 30 * kMicrosecond) continue;
    if (const Nanos edge = shortest - shortest / 50 - 100 * kMicrosecond; edge > lengths.front())
      dividers.push_back(edge);
    break;
  }
  return dividers;
}

class Judge {
 public:
  Judge(Sleeps sleeps, Picks picks)
      : sleeps_(sleeps),
        picks_(std::move(picks)),
        gaps_(gaps_at(1)),
        by_timer_(may_be_timer(sleeps, picks_)) {}

  std::optional<Candidate> as_loop(Basis basis) {
    const bool on_grid = basis == Basis::grid;
    const Nanos period = gaps_.median;
    if (period <= 0) return std::nullopt;
    const bool few = picks_.size() < kEnoughSleeps;
    double regularity = share_of_gaps_within(few ? period / 20 : period / 5);
    regularity_ = regularity;
    const bool regular = regularity >= (on_grid ? kLeastRegularity : few ? 1 : beyond_chance(basis));
    if (!regular && (few || on_grid || !by_timer_)) return std::nullopt;

    if (comes_in_bursts()) return std::nullopt;

    Nanos slack = 0;
    Nanos all_sleep = 0;
    for (std::size_t i = 0; i < picks_.size(); ++i) slack += std::min(sleep(i).length(), 2 * period);
    for (std::size_t at = picks_.front(); at <= picks_.back(); ++at)
      all_sleep += std::min(sleeps_[at].length(), 2 * period);
    if (!on_grid && slack < all_sleep / (regular ? 10 : 2)) return std::nullopt;

    const Typical lengths = Typical::of(picks_.size(), [this](std::size_t i) { return sleep(i).length(); });
    if (!regular) {
      // "Work, then sleep 10 ms" is a loop however much the work varies.
      const double constant = share(picks_.size(), [&](std::size_t i) {
        return std::abs(sleep(i).length() - lengths.median) <= lengths.median / 20 + 100 * kMicrosecond;
      });
      regularity = share_of_gaps_within(period * 3 / 5) * constant;
      if (constant < 0.75 || regularity < 0.6) return std::nullopt;
    }
    // With sleeps of one length, it is the work that alternates.
    if (by_timer_ && lengths.spread > 50 * kMicrosecond && alternates()) return std::nullopt;

    const bool paced = regular && (!by_timer_ || (2 * lengths.spread >= gaps_.spread && !drifts()));
    const auto count = static_cast<double>(picks_.size());
    return Candidate{{std::move(picks_), period, gaps_.spread, paced, regularity * count / (count + 2)},
                     static_cast<double>(slack)};
  }

  double regularity() const { return regularity_; }

 private:
  // Some random gaps are near their median too, and more so where each is the sum of several sleeps.
  double beyond_chance(Basis basis) const {
    const double chance = basis == Basis::group ? 0.3 : 0.5;
    const double deviation = std::sqrt(chance * (1 - chance) / static_cast<double>(picks_.size() - 1));
    return std::clamp(chance + 3.5 * deviation, 0.7, 1.0);
  }

  const Sleep& sleep(std::size_t i) const { return sleeps_[picks_[i]]; }
  Nanos gap(std::size_t i, std::size_t lag = 1) const { return sleep(i + lag).wake - sleep(i).wake; }
  Typical gaps_at(std::size_t lag) const {
    return Typical::of(picks_.size() - lag, [&](std::size_t i) { return gap(i, lag); });
  }

  template <class Holds>
  static double share(std::size_t count, Holds holds) {
    std::size_t holding = 0;
    for (std::size_t i = 0; i < count; ++i) holding += holds(i) ? 1 : 0;
    return static_cast<double>(holding) / static_cast<double>(count);
  }
  double share_of_gaps_within(Nanos tolerance) const {
    return share(picks_.size() - 1,
                 [&](std::size_t i) { return std::abs(gap(i) - gaps_.median) <= tolerance; });
  }

  // A few quick turns, now and then, are an exchange of messages.
  bool comes_in_bursts() const {
    if (gaps_.median < kMillisecond && picks_.size() < 64) return true;
    const std::size_t gaps = picks_.size() - 1;
    const double pauses =
        share(gaps, [&](std::size_t i) { return gap(i) > 20 * gaps_.median + 10 * kMillisecond; });
    return pauses > 0.02 + 2 / static_cast<double>(gaps);
  }

  // Two or more sleeps of each iteration can be almost evenly spaced, but only whole iterations are exactly
  // so.
  bool alternates() const {
    constexpr Nanos kTwiceTheTimerSlack = 100 * kMicrosecond;
    if (gaps_.spread <= kTwiceTheTimerSlack || picks_.size() < 2 * kEnoughSleeps) return false;
    for (std::size_t lag = 2; lag <= 4; ++lag) {
      if (2 * gaps_at(lag).spread < gaps_.spread) return true;
    }
    return false;
  }

  // Errors add up from one iteration to the next, unless a clock sets the pace.
  bool drifts() const {
    constexpr std::size_t kLag = 16;
    if (picks_.size() < 2 * kLag) return false;
    const Nanos period = gaps_.median;
    const Typical phases = Typical::of(picks_.size() - kLag,
                                       [&](std::size_t i) { return (gap(i, kLag) + period / 2) % period; });
    return 2 * phases.spread > 5 * gaps_.spread + 20 * kMicrosecond;
  }

  Sleeps sleeps_;
  Picks picks_;
  Typical gaps_;
  bool by_timer_;
  double regularity_ = 0;
};

std::vector<Candidate> propose(Sleeps sleeps) {
  std::vector<Candidate> candidates;
  double regularity = 0;  // of the last that was considered
  const auto consider = [&](Picks picks, Basis basis) {
    if (picks.size() < (basis == Basis::group ? kLeastSleeps : kLeastSleeps + 2)) return false;
    Judge judge(sleeps, std::move(picks));
    std::optional<Candidate> candidate = judge.as_loop(basis);
    regularity = judge.regularity();
    if (candidate) candidates.push_back(std::move(*candidate));
    return candidate.has_value();
  };
  for (const Picks& group : group_alike(sleeps)) {
    const bool whole = consider(group, Basis::group);
    // No part of a group that is a loop as a whole can hold more slack.
    if (whole && candidates.back().rhythm.confidence > 0.9) continue;
    // A timer may end any number of sleeps, but a thread that drives a loop ends about one in each iteration.
    const bool may_hide_clock = may_be_timer(sleeps, group) || regularity >= kLeastRegularity;
    for (const Nanos divider : dividing_lengths(sleeps, group)) {
      Picks longer;
      std::ranges::copy_if(group, std::back_inserter(longer),
                           [&](auto at) { return sleeps[at].length() > divider; });
      consider(std::move(longer), Basis::length);
    }
    if (!may_hide_clock) continue;
    for (Picks& grid : find_grids(sleeps, group)) consider(std::move(grid), Basis::grid);
  }
  return candidates;
}

// Of the smaller set.
double shared(const Picks& one, const Picks& other) {
  Picks both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return static_cast<double>(both.size()) / static_cast<double>(std::min(one.size(), other.size()));
}

// Of two sleeps that each come once an iteration, the one that sets the pace ends more regularly.
double merit(const Candidate& candidate, const std::vector<Candidate>& all) {
  constexpr Nanos kNoise = 2 * kMicrosecond;
  const Rhythm& own = candidate.rhythm;
  // Candidates that are mostly the same sleeps share the best spread, or one that left out the late ones
  // would win.
  Nanos spread = own.spread;
  Nanos tightest = own.spread;
  for (const Candidate& other : all) {
    const Rhythm& rival = other.rhythm;
    if (std::abs(rival.period - own.period) >= own.period / 10 || rival.spread >= own.spread ||
        2 * rival.releases.size() <= own.releases.size())
      continue;
    // One that wanders between the two sleeps of a drifting loop is neither the same nor the other.
    const double same = shared(rival.releases, own.releases);
    if (same > 0.9) spread = std::min(spread, rival.spread);
    if (same > 0.9 || same < 0.1) tightest = std::min(tightest, rival.spread);
  }
  const double ratio = static_cast<double>(tightest + kNoise) / static_cast<double>(spread + kNoise);
  return candidate.slack * (2 + own.confidence) * std::max(ratio * ratio, 1.0 / 30);
}

}  // namespace

std::optional<Rhythm> infer_rhythm(Sleeps sleeps) {
  std::vector<Candidate> candidates = propose(sleeps);
  if (candidates.empty()) return std::nullopt;
  std::vector<double> merits;
  for (const Candidate& candidate : candidates) merits.push_back(merit(candidate, candidates));
  const std::size_t best = std::ranges::max_element(merits) - merits.begin();
  double rival = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (i != best && shared(candidates[i].rhythm.releases, candidates[best].rhythm.releases) < 0.5)
      rival = std::max(rival, merits[i] / std::max(merits[best], 1.0));
  }
  Rhythm rhythm = std::move(candidates[best].rhythm);
  rhythm.confidence *= 1 - rival * rival / 2;
  return rhythm;
}

}  // namespace schedwhy
