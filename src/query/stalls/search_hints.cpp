#include "query/stalls/search_hints.hpp"

#include <map>
#include <set>

#include "query/findings/contention.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

using Longest = LongIntervals::Longest;

// Up to this size the search takes a few milliseconds.
constexpr std::int64_t kFewSwitches = 50'000;
// No loop is inferred from fewer sleeps.
constexpr std::int64_t kFewestSleepsOfLoop = 4;
// Among sleeps of random length, not one in 10^13 is this many times as long as the mean.
constexpr Nanos kOutlierFactor = 30;
// Threads that are queued for a quarter of their time are starved of cores, which makes all that they do
// slow. Their other intervals count only if they are five times as long as the longest wait of any thread.
constexpr Nanos kStarvedShare = 4;
constexpr Nanos kStarvedFactor = 5;

// The threads of a pool are judged together.
std::set<std::string_view> starved_names(const Summary& summary) {
  struct Times {
    double queued = 0;
    double lifetime = 0;
  };
  std::map<std::string_view, Times> by_name;
  for (const Longest& longest : summary.tally->long_intervals().threads())
    by_name[summary.trace->threads[longest.thread].name];
  for (const SummaryRow& row : summary.threads) {
    const auto times = by_name.find(row.info->name);
    if (times == by_name.end()) continue;
    times->second.queued += static_cast<double>(row.totals->in(State::queued));
    times->second.lifetime += static_cast<double>(row.totals->lifetime);
  }
  std::set<std::string_view> names;
  for (const auto& [name, times] : by_name) {
    if (kStarvedShare * times.queued >= times.lifetime) names.insert(name);
  }
  return names;
}

// The longest interval that could be part of a slow job, or 0. A sleep for a peer is made of that peer's own
// intervals, so it counts only if it is far longer than the thread's other sleeps.
Nanos longest_part_of_job(const Longest& longest, const Totals& totals) {
  if (totals.voluntary < kFewestSleepsOfLoop) return 0;
  const Nanos mean_sleep = totals.in(State::sleeping) / totals.voluntary;
  const bool is_outlier = longest.sleep_for_peer / kOutlierFactor > mean_sleep;
  return std::max({longest.run, longest.sleep_for_event, is_outlier ? longest.sleep_for_peer : 0});
}

}  // namespace

bool needs_stall_search(const store::TraceFile& file, const Summary& summary, const JobOptions& jobs) {
  const TraceOutline& trace = file.outline();
  const LongIntervals& intervals = summary.tally->long_intervals();
  if (trace.counts.switches <= kFewSwitches || trace.counts.marks > 0 || jobs.deadline || jobs.mark ||
      trace.info.sees.interrupts || intervals.most_stolen() >= kShortestStolenStall)
    return true;

  Nanos longest_wait = 0;
  for (const Longest& longest : intervals.threads())
    longest_wait = std::max({longest_wait, longest.queued.length(), longest.blocked.length()});
  const std::set<std::string_view> starved = starved_names(summary);
  // The loops of bystanders matter only if nothing else was found.
  const bool bystanders_count = longest_wait == 0 && !is_contended(summary);
  return std::ranges::any_of(intervals.threads(), [&](const Longest& longest) {
    const ThreadInfo& thread = trace.threads[longest.thread];
    const bool asked = summary.selection.named || thread.target;
    if (!asked && (thread.kernel || thread.recorder)) return false;
    Nanos hint = longest.sleep_for_other_thread;
    if (asked || bystanders_count)
      hint = std::max(hint, longest_part_of_job(longest, *summary.tally->totals_of(longest.thread)));
    return hint >
           (starved.contains(thread.name) ? kStarvedFactor * std::max(longest_wait, kShortestStall) : 0);
  });
}

}  // namespace schedwhy
