#include "query/stalls/moment.hpp"

#include "analysis/waits/held_up.hpp"
#include "query/jobs.hpp"
#include "query/stalls/freeze_finder.hpp"
#include "query/stalls/ranking.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Finds the interval that each selected thread is in at one moment.
class IntervalsAt : public Observer {
 public:
  IntervalsAt(const Summary& summary, Nanos time)
      : trace_(*summary.trace), selection_(summary.selection), idle_(summary.idle), time_(time) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (end <= time_ || (cause != nullptr && cause->splits_wait())) return;
    const TimeRange range = whole_wait(was, end);
    if (!selection_.has_thread(id) || !range.contains(time_) || !selection_.has_cpu(was.cpu)) return;
    const WaitRole role = idle_.role_of(id, was, cause);
    const bool is_stalled = was.state == State::queued ||
                            (is_held_up(trace_, id, was) && role != WaitRole::idle) || has_work(role);
    const StallRank rank = is_stalled                    ? StallRank::stall
                           : was.state == State::running ? StallRank::other_wait
                                                         : StallRank::short_wait;
    found.push_back({{id, selection_.window.clip(range.start, range.end), was.state, rank}});
    found.back().idle = role == WaitRole::idle && !idle_.judge(SleepClass::of(id, was, cause)).is_presumed;
  }

  std::vector<StallCandidate> found;

 private:
  const TraceOutline& trace_;
  const Selection& selection_;
  const IdleWaits& idle_;
  Nanos time_;
};

std::unordered_map<ThreadId, StallCandidate*> by_thread(std::vector<StallCandidate>& candidates) {
  std::unordered_map<ThreadId, StallCandidate*> found;
  for (StallCandidate& candidate : candidates) found.try_emplace(candidate.thread, &candidate);
  return found;
}

// A thread that has no job at that moment may be in a freeze.
Result<> put_in_freezes(const store::TraceFile& file, const Summary& summary, Nanos time,
                        std::vector<StallCandidate>& found) {
  FreezeFinder freezes(file.outline(), summary.selection, summary.idle, 1, {time, time + 1});
  TRY(replay(file, chunks_from(file, 0), freezes));
  auto intervals = by_thread(found);
  for (const StallCandidate& freeze : freezes.candidates(1)) {
    StallCandidate* interval = intervals[freeze.thread];
    if (interval != nullptr && !interval->job && freeze.rank == StallRank::stall) *interval = freeze;
  }
  return Ok{};
}

}  // namespace

Result<std::vector<StallCandidate>> candidates_at(const store::TraceFile& file, const Summary& summary,
                                                  const JobOptions& options, Nanos time) {
  const Selection& selection = summary.selection;
  if (!selection.window.contains(time))
    return Error{"--at lies outside --from and --to. A count, like 1.5s, is from the start of the trace."};
  IntervalsAt intervals(summary, time);
  TRY(replay(file, chunks_from(file, time), intervals));
  std::vector<StallCandidate>& found = intervals.found;
  if (found.empty()) return Error{"No thread that was asked for lived at that moment."};
  auto of_thread = by_thread(found);
  for (const LoopReport& report :
       TRY(find_jobs(file, selection, options, {.at = time, .scope = LoopReports::Scope::loops}))) {
    StallCandidate* interval = of_thread[report.loop.thread];
    if (report.jobs.empty() || interval == nullptr) continue;
    // Of a thread's several loops, the innermost job says most.
    if (interval->job && interval->job->slow.job.response() <= report.jobs.back().job.response()) continue;
    const bool is_inferred = report.loop.boundaries == Boundaries::inferred;
    if (is_inferred && interval->idle && summary.idle.of(interval->thread).home != 0) continue;
    if (is_inferred && interval->rank == StallRank::stall) {
      interval->job = context_of(report, report.jobs.back());
    } else {
      *interval = candidate_for(report, report.jobs.back(), options);
    }
  }
  if (file.outline().info.sees.wakeups) TRY(put_in_freezes(file, summary, time, found));
  return std::move(found);
}

Result<std::vector<StallCandidate>> candidates_of_job(const store::TraceFile& file,
                                                      const Selection& selection, const JobOptions& options,
                                                      std::int64_t number) {
  std::vector<StallCandidate> found;
  for (const LoopReport& report : TRY(find_numbered_job(file, selection, options, number)))
    found.push_back(candidate_for(report, report.jobs.front(), options));
  return found;
}

}  // namespace schedwhy
