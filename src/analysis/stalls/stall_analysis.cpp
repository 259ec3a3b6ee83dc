#include "analysis/stalls/stall_analysis.hpp"

#include "base/fraction.hpp"

namespace schedwhy {
namespace {

// Finding the conditions of a waiter visits every thread. So it is done only for the waiter of the longest
// cause, and for those that were queued for this share of the stall.
constexpr Fraction kLeastShareForConditions{1, 10};

// Returns the group's last limit up to the time of the evidence, or else its first limit.
StallAnalysis::Limit find_limit(const History& history, const CauseTable::Evidence& evidence) {
  StallAnalysis::Limit limit;
  for (const History::Quota& quota : history.quotas()) {
    if (limit.runtime != 0 && quota.time > evidence.time) break;
    if (quota.cgroup == evidence.cgroup) limit = {quota.report.runtime, quota.report.period};
  }
  return limit;
}

}  // namespace

StallAnalysis::StallAnalysis(ThreadId thread, TimeRange range, std::size_t most_chains)
    : thread_(thread), range_(range), attribution_(thread, range, most_chains) {}

void StallAnalysis::begin_pass() {
  if (phase_ != Phase::between_passes) return;
  attribution_.restart();
  phase_ = Phase::conditions;
}

void StallAnalysis::read(const History& history, Nanos known_until) {
  if (!wants_more_of_pass() || known_until <= range_.start) return;
  const std::vector<Attribution::Wait> waits = attribution_.advance(history, known_until);
  if (phase_ == Phase::causes) {
    const bool earlier_waits = std::exchange(had_waits_, had_waits_ || !waits.empty());
    if (!attribution_.done()) return;
    take_causes(history);
    if (earlier_waits && !conditions_.empty()) {
      phase_ = Phase::between_passes;
      return;
    }
  }
  add_waits(history, waits);
  if (attribution_.done()) phase_ = Phase::done;
}

void StallAnalysis::take_causes(const History& history) {
  const std::optional<ThreadInterval> last = history.first_interval(thread_, {range_.end - 1, range_.end});
  ended_ = !last || !last->open || last->range.end > range_.end;
  const std::vector<CauseTable::Sum>& sums = causes().sums();
  for (std::size_t place = 0; place < sums.size(); ++place) {
    if (sums[place].kind == CauseKind::throttled) limits_[place] = find_limit(history, sums[place].evidence);
  }
  choose_waiters(history.trace());
}

void StallAnalysis::choose_waiters(const TraceOutline& trace) {
  std::map<std::size_t, Nanos> waited;
  std::optional<std::size_t> first;
  for (const CauseTable::Sum& sum : causes().sums()) {
    if (sum.kind != CauseKind::core_taken) continue;
    waited[sum.link] += sum.time;
    if (!first) first = sum.link;
  }
  for (const auto& [link, time] : waited) {
    const Settings* settings = attribution_.settings_after_waits(link);
    if (settings != nullptr && (link == first || Fraction(time, range_.length()) >= kLeastShareForConditions))
      conditions_.try_emplace(link, trace, causes().links()[link].thread, *settings);
  }
}

void StallAnalysis::add_waits(const History& history, std::span<const Attribution::Wait> waits) {
  for (auto& [link, conditions] : conditions_) {
    std::vector<TimeRange> own;
    for (const Attribution::Wait& wait : waits) {
      if (wait.link == link) own.push_back(wait.range);
    }
    conditions.add(history, own);
  }
}

StallAnalysis::Limit StallAnalysis::limit(std::size_t place) const {
  const auto found = limits_.find(place);
  return found == limits_.end() ? Limit{} : found->second;
}

std::size_t StallAnalysis::memory() const {
  std::size_t bytes = sizeof *this + attribution_.memory();
  for (const auto& [link, conditions] : conditions_) bytes += conditions.memory();
  return bytes;
}

}  // namespace schedwhy
