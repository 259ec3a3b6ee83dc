#include "query/stalls/search.hpp"

#include <map>
#include <set>

#include "analysis/index/job_codes.hpp"
#include "analysis/index/stored_result.hpp"
#include "query/jobs.hpp"
#include "query/stalls/candidate_codes.hpp"
#include "query/stalls/ranking.hpp"
#include "query/stalls/runtimes.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// A slow job stands for the intervals inside it, so more of those are kept than are asked for.
constexpr std::size_t kIntervalsForEachStall = 4;

// A job is not tied to a core. So with a choice of cores, only marked loops count that ran on one of them.
bool loop_counts(const Summary& summary, const Loop& loop) {
  if (summary.selection.cpus.empty()) return true;
  return loop.boundaries != Boundaries::inferred &&
         std::ranges::any_of(summary.tally->totals_of(loop.thread)->cores().list(),
                             [&summary](CpuId cpu) { return summary.selection.has_cpu(cpu); });
}

// Decoding is half of the work, so the other analyses go along with the passes that follow the loops.
struct SearchPass : Observer {
  JobFinder& jobs;
  StallFinder* stalls;
  FreezeFinder* freezes;
  const std::vector<bool>& monitor_sites;
  std::set<ThreadId>* monitors;  // of Go; null if this pass does not look for them

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& batch) {
    jobs.on_event(event, batch);
    if (stalls != nullptr) stalls->on_event(event, batch);
    if (freezes != nullptr) freezes->on_event(event, batch);
  }
  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    jobs.on_interval(id, was, end, cause);
    if (monitors != nullptr && was.site < monitor_sites.size() && monitor_sites[was.site]) [[unlikely]]
      monitors->insert(id);
    if (stalls != nullptr) stalls->on_interval(id, was, end, cause);
    if (freezes != nullptr) freezes->on_interval(id, was, end, cause);
  }
  void on_lifetime(ThreadId id, Nanos born, Nanos end) {
    jobs.on_lifetime(id, born, end);
    if (stalls != nullptr) stalls->on_lifetime(id, born, end);
    if (freezes != nullptr) freezes->on_lifetime(id, born, end);
  }
};

}  // namespace

// Some drivers' threads idle in an uninterruptible wait, and another tool's file may not say that they are
// the kernel's. Such a thread never sleeps, and is blocked again and again for about equally long.
bool is_idle_block(const Summary& summary, const IntervalCandidate& wait) {
  constexpr std::int64_t kFewestBlocks = 10;
  constexpr Nanos kShareNotBlocked = 10;  // a tenth of its time
  constexpr Nanos kMostTimesMean = 3;
  if (summary.tally->totals_of(wait.thread) == nullptr) return false;
  const Totals& totals = *summary.tally->totals_of(wait.thread);
  const Nanos blocked = totals.in(State::blocked)-totals.in(Detail::iowait);
  return wait.state == State::blocked && !summary.selection.named &&
         !summary.trace->threads[wait.thread].target && totals.in(State::sleeping) == 0 &&
         totals.voluntary >= kFewestBlocks &&
         totals.lifetime - blocked <= totals.lifetime / kShareNotBlocked &&
         wait.range.length() / kMostTimesMean <= blocked / totals.voluntary;
}

Result<StallSearch> StallSearch::run(const store::TraceFile& file, const Summary& summary,
                                     const Options& options) {
  const Selection& selection = summary.selection;
  StallSearch search;
  search.jobs_ = options.jobs;
  search.finder_ = std::make_unique<StallFinder>(file.outline(), selection, summary.idle,
                                                 kIntervalsForEachStall * options.most);
  // A freeze is not tied to a core, and without wake-ups no sleep is known to be idle.
  if (selection.cpus.empty() && file.outline().info.sees.wakeups)
    search.freezes_ = std::make_unique<FreezeFinder>(file.outline(), selection, summary.idle, options.most,
                                                     selection.window);
  const ChunkSpan span = chunks_from(file, 0);
  std::size_t workers = options.workers;
  // With one thread to follow, a second worker still takes some of the other work.
  if (workers == 0)
    workers =
        std::max(loop_workers(file, selection), std::min<std::size_t>(worthwhile_workers(file, span), 2));
  const std::vector<bool> monitor_sites = sites_of_go_monitor(file.outline());
  std::set<ThreadId> monitors;
  const auto pass = [&](std::size_t worker, JobFinder& jobs) {
    SearchPass observer{{},
                        jobs,
                        worker == 0 ? search.finder_.get() : nullptr,
                        worker + 1 == workers ? search.freezes_.get() : nullptr,
                        monitor_sites,
                        worker == 0 && !monitor_sites.empty() ? &monitors : nullptr};
    return replay(file, span, observer);
  };
  search.loops_ =
      TRY(follow_loops(file.outline(), selection, options.jobs, {.worst = options.most}, workers, pass));
  std::erase_if(search.loops_,
                [&](const LoopReport& report) { return monitors.contains(report.loop.thread); });
  return search;
}

std::vector<StallCandidate> StallSearch::ranked(const Summary& summary, std::size_t most) const {
  std::vector<StallCandidate> candidates;
  std::map<std::pair<ThreadId, Nanos>, Nanos> known;  // the start of each, by its thread and its end
  for (const IntervalCandidate& interval : finder_->candidates(kIntervalsForEachStall * most)) {
    candidates.push_back({interval});
    if (is_idle_block(summary, interval))
      candidates.back().rank = std::min(interval.rank, StallRank::other_wait);
    known[{interval.thread, interval.range.end}] = interval.range.start;
  }
  for (const StallCandidate& wait : longest_waits(summary)) {
    const auto around = known.lower_bound({wait.thread, wait.range.end});
    const bool is_known =
        around != known.end() && around->first.first == wait.thread && around->second <= wait.range.start;
    if (!is_known) candidates.push_back(wait);
  }
  sort_by_rank(candidates);

  // Each loop looks only at its own thread's candidates, or the cost would grow with the square of the
  // threads.
  std::map<ThreadId, std::vector<StallCandidate>> by_thread;
  for (const StallCandidate& candidate : candidates) by_thread[candidate.thread].push_back(candidate);
  std::set<ThreadId> marked;
  for (const LoopReport& report : loops_) {
    if (report.loop.boundaries != Boundaries::inferred) marked.insert(report.loop.thread);
    if (loop_counts(summary, report.loop))
      add_loop(summary, report, jobs_, most, by_thread[report.loop.thread]);
  }
  for (const StallCandidate& freeze : freezes_ ? freezes_->candidates(most) : std::vector<StallCandidate>()) {
    if (!marked.contains(freeze.thread)) add_freeze(freeze, by_thread[freeze.thread]);
  }
  candidates.clear();
  for (const auto& [thread, own] : by_thread) candidates.insert(candidates.end(), own.begin(), own.end());
  sort_by_rank(candidates);
  return candidates;
}

Result<std::vector<StallCandidate>> search_for_stalls(const store::TraceFile& file, const Summary& summary,
                                                      const StallSearch::Options& options) {
  const auto search = [&]() -> Result<std::vector<StallCandidate>> {
    return TRY(StallSearch::run(file, summary, options)).ranked(summary, options.most);
  };
  return stored_value<std::vector<StallCandidate>>(file, "stalls", search, summary.selection, options.jobs,
                                                   options.most);
}

std::vector<StallCandidate> longest_waits(const Summary& summary) {
  // Findings name only a few threads, and a trace can have a million.
  constexpr std::size_t kMostWaits = 4096;
  std::vector<IntervalCandidate> waits;
  for (const LongIntervals::Longest& longest : summary.tally->long_intervals().threads()) {
    if (longest.queued.length() > 0)
      waits.push_back(
          {longest.thread, longest.queued, State::queued, StallRank::stall, 0, longest.queued_cpu});
    const bool is_idle =
        longest.at_lock && longest.blocked.length() > summary.idle.of(longest.thread).longest_not_idle;
    if (longest.blocked.length() > 0 && !is_idle)
      waits.push_back({longest.thread, longest.blocked, longest.at_lock ? State::sleeping : State::blocked,
                       StallRank::stall, longest.lock_waker, 0, longest.at_lock});
  }
  std::erase_if(waits, [&summary](const IntervalCandidate& wait) { return is_idle_block(summary, wait); });
  std::ranges::sort(waits, {}, [](const IntervalCandidate& wait) {
    return std::tuple(-wait.range.length(), wait.thread, wait.range.start);
  });
  std::vector<StallCandidate> candidates;
  for (const IntervalCandidate& wait : std::span(waits).first(std::min(waits.size(), kMostWaits)))
    candidates.push_back({wait});
  return candidates;
}

}  // namespace schedwhy
