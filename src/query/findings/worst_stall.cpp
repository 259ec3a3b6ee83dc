#include "query/findings/worst_stall.hpp"

#include <map>

#include "base/overlap.hpp"
#include "event/process_names.hpp"
#include "query/findings/common_cause.hpp"
#include "query/findings/severity.hpp"
#include "query/findings/shortlist.hpp"
#include "query/stalls/explain.hpp"

namespace schedwhy {
namespace {

// A chain goes on past a thread that was idle, or into a program that was not recorded. What lies beyond that
// thread only says why nothing was asked of it, or is not known well enough.
std::optional<ThreadId> end_of_useful_chain(const Summary& summary, const Stall& stall) {
  const std::vector<ThreadInfo>& threads = summary.trace->threads;
  const Cause& chief = stall.chief;
  for (const ThreadId id : chief.via) {
    const Place* place = chief.place_of(id);
    if (place != nullptr && place->site != kNoSite && summary.idle.role_at(id, place->site) == WaitRole::idle)
      return id;
    const bool is_outside = threads[stall.thread].target && !threads[id].target && !threads[id].kernel;
    if (is_outside && chief.kind != CauseKind::core_taken && chief.kind != CauseKind::other_work) return id;
  }
  return std::nullopt;
}

std::optional<ThreadId> thread_to_look_at(const Summary& summary, const Stall& stall) {
  const Cause& chief = stall.chief;
  if (const std::optional<ThreadId> end = end_of_useful_chain(summary, stall)) return end;
  // Whoever ran its own code, slept on a timer or was stopped is the one. A device or a quota is no thread.
  if (chief.kind == CauseKind::own_work || chief.kind == CauseKind::timer ||
      (chief.interval.state == State::stopped && chief.subject != stall.thread))
    return chief.subject;
  if (chief.by) return chief.by;
  // But the thread that kept a lock while it waited for one is.
  const auto at_lock = std::find_if(chief.places.rbegin(), chief.places.rend(), [](const Place& place) {
    return place.peer && is_lock(place.object.kind) && place.object.kind != ObjectKind::kernel_lock;
  });
  return at_lock != chief.places.rend() ? at_lock->peer : std::nullopt;
}

WorstStall finding_for(const Summary& summary, const StallCandidate& candidate, Stall stall) {
  WorstStall found{{.kind = kind_of(candidate),
                    .severity = severity_of(summary, candidate, stall),
                    .thread = candidate.thread,
                    .by = thread_to_look_at(summary, stall),
                    .range = candidate.range},
                   candidate,
                   nullptr};
  if (found.kind == "long_wait" && !candidate.is_interval() &&
      (stall.verdict == Verdict::own_code || stall.verdict == Verdict::hardware))
    found.kind = "slow_job";
  if (const Place* place = stall.chief.place_of(stall.thread)) found.object = place->object;
  found.stall = std::make_shared<const Stall>(std::move(stall));
  return found;
}

// Stalls that overlap are one occurrence.
std::int64_t count_occurrences(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::start);
  std::int64_t count = 0;
  Nanos reached = 0;
  for (const TimeRange& range : ranges) {
    if (count == 0 || range.start >= reached) ++count;
    reached = std::max(reached, range.end);
  }
  return count;
}

void set_victims(const std::map<ThreadId, Nanos>& lost, WorstStall& found) {
  for (const auto& [thread, time] : lost) {
    found.victims.push_back({thread, time});
    found.cost += time;
  }
  std::ranges::stable_sort(found.victims, std::greater(), [&found](const Victim& one) {
    return std::pair(one.duration, one.thread == found.thread);
  });
  found.victims_seen = found.victims.size();
  found.victims.resize(std::min<std::size_t>(found.victims.size(), kMostVictims));
}

struct ExplainedStalls {
  const Summary& summary;
  std::span<const StallCandidate> candidates;
  const Shortlist& shortlist;
  std::span<const WorstStall> explained;
  bool is_thorough;

  WorstStall finding_about(const CommonCause& cause) const {
    WorstStall found = explained[cause.lead];
    const StallCandidate& worst = found.candidate;
    std::map<ThreadId, Nanos> lost;
    std::vector<TimeRange> ranges;
    std::size_t of_same_thread = 0;
    for (const std::size_t place : cause.victims) {
      const StallCandidate& stall = explained[place].candidate;
      lost[stall.thread] += stall.range.length();
      if (place == cause.lead || may_be_problem(summary, stall)) ranges.push_back(stall.range);
      of_same_thread += stall.thread == worst.thread ? 1 : 0;
    }
    for (const Victim& sleeper : sleepers_behind(worst, candidates))
      lost.try_emplace(sleeper.thread, sleeper.duration);
    bool is_counted =
        is_thorough && found.severity == Severity::problem && of_same_thread < kCandidatesForFindings;
    for (const StallCandidate& other : shortlist.left_out) {
      if (pool_of(summary.trace->threads[other.thread]) != pool_of(summary.trace->threads[worst.thread]))
        continue;
      if (is_beside(other, worst)) {
        lost.try_emplace(other.thread, other.range.length());
      } else {
        is_counted = false;
      }
    }
    set_victims(lost, found);
    found.times_seen = count_occurrences(std::move(ranges));
    if (is_counted) found.count = found.times_seen;
    if (worst.outside_jobs) found.count = worst.loop.stalls_outside_jobs;
    if (worst.missed_deadline()) found.count = worst.loop.misses;
    return found;
  }

  // Whether a thread of the same pool waited in the same way at the same time.
  static bool is_beside(const StallCandidate& other, const StallCandidate& worst) {
    return other.state == worst.state && other.at_lock == worst.at_lock && !is_wait_for_core(other) &&
           2 * overlap(other.range, worst.range) > other.range.length();
  }
};

// A problem disturbs the other threads of its process, which is no news.
bool is_side_effect(const TraceOutline& trace, const WorstStall& note, const WorstStall& problem) {
  return note.severity == Severity::note && problem.severity == Severity::problem &&
         trace.threads[*note.thread].process == trace.threads[*problem.thread].process &&
         2 * overlap(*note.range, *problem.range) > note.range->length();
}

}  // namespace

Result<std::vector<WorstStall>> WorstStall::find(const store::TraceFile& file, const Summary& summary,
                                                 const Search& search) {
  const std::span stalls(search.ranked.begin(),
                         std::ranges::find_if(search.ranked, [](const StallCandidate& one) {
                           return one.rank != StallRank::stall;
                         }));
  const Shortlist shortlist = make_shortlist(summary, stalls);
  std::vector<StallRequest> requests;
  for (const StallCandidate& stall : shortlist.stalls) requests.push_back(stall.request());
  std::vector<WorstStall> explained;
  const auto take = [&](Stall& stall, std::size_t place) {
    explained.push_back(finding_for(summary, shortlist.stalls[place], std::move(stall)));
  };
  TRY(explain_stalls(file, requests, take, {.with_code = search.with_code}));

  const ExplainedStalls all{summary, stalls, shortlist, explained, search.is_thorough};
  std::vector<WorstStall> found;
  for (const CommonCause& cause : group_by_cause(*summary.trace, explained)) {
    const auto disturbs_it = [&](const WorstStall& problem) {
      return is_side_effect(*summary.trace, explained[cause.lead], problem);
    };
    if (std::ranges::none_of(explained, disturbs_it)) found.push_back(all.finding_about(cause));
  }
  return found;
}

}  // namespace schedwhy
