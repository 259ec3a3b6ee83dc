#include "pipeline/explain_file.hpp"

#include <fmt/core.h>

#include "pipeline/find_jobs.hpp"
#include "pipeline/replay.hpp"

namespace schedwhy {
namespace {

using Rank = Suspect::Rank;

// Reads on until the thread's interval at the end of the range has ended, and any samples have come that
// could change the answer.
class Excerpt : public History {
 public:
  Excerpt(const TraceOutline& trace, ThreadId thread, TimeRange range)
      : History(trace, range), thread_(thread), range_(range), needs_samples_(!trace.info.sees.throttling) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    History::on_interval(id, was, end, cause);
    if (id != thread_) return;
    settled_ |= end >= range_.end;
    needs_samples_ |= was.state != State::queued && is_long(was.since, end);
  }
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    History::on_core(cpu, holder, start, end);
    needs_samples_ |= holder == kIdle && is_long(start, end);
  }
  bool satisfied(Nanos time) const {
    return settled_ && time > range_.end + (needs_samples_ && is_long(0, kEndOfTime) ? kSampleDelay : 0);
  }

 private:
  bool is_long(Nanos start, Nanos end) const { return range_.clip(start, end).length() >= kMillisecond; }

  ThreadId thread_;
  TimeRange range_;
  bool needs_samples_;
  bool settled_ = false;
};

// The interval that each selected thread is in at one moment.
class Snapshot : public Observer {
 public:
  Snapshot(const Selection& selection, Nanos time) : selection_(selection), time_(time) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (end <= time_ || (cause != nullptr && cause->splits_wait())) return;
    const TimeRange range{was.state == State::queued ? was.wait_start() : was.since, end};
    if (!selection_.has_thread(id) || !range.contains(time_) || !selection_.has_cpu(was.cpu)) return;
    const bool held_up = was.state == State::queued || was.state == State::blocked;
    const bool by_thread =
        cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::task;
    found.push_back({id, selection_.window.clip(range.start, range.end),
                     held_up                                    ? Rank::stall
                     : was.state == State::running || by_thread ? Rank::sleep
                                                                : Rank::short_wait});
  }

  std::vector<Suspect> found;

 private:
  const Selection& selection_;
  Nanos time_;
};

struct Pick {
  Suspect suspect;
  std::optional<JobContext> job = {};
};

TimeRange range_of(const Job& job) { return {job.release, job.end}; }

Pick pick_of(const LoopReport& report, const NumberedJob& job) {
  return {{report.loop.thread, range_of(job.job)}, JobContext{job, report.typical}};
}

Nanos overlap(TimeRange a, TimeRange b) { return a.clip(b.start, b.end).length(); }

// A slow job stands for the waits inside it. Where its boundaries are only inferred, a wait that explains it
// stands for the job instead.
void add_slow_jobs(const LoopReport& report, std::vector<Pick>& picks) {
  const Nanos usual = report.typical ? report.typical->response() : 0;
  for (const NumberedJob& slow : report.worst) {
    const Nanos excess = slow.job.response() - usual;
    const bool inferred = report.loop.boundaries == Boundaries::inferred;
    const bool missed = slow.job.missed() == true && (!inferred || excess >= kNotableStall);
    if (!missed && (excess < kNotableStall || excess < usual / 2)) continue;
    const auto inside = [&](const Pick& pick) {
      return pick.suspect.thread == report.loop.thread && !pick.job &&
             2 * overlap(pick.suspect.range, range_of(slow.job)) > pick.suspect.range.length();
    };
    const auto chief = std::ranges::find_if(picks, inside);
    if (inferred && chief != picks.end() && chief->suspect.rank == Rank::stall &&
        2 * chief->suspect.range.length() >= excess) {
      chief->job = {slow, report.typical};
      continue;
    }
    std::erase_if(picks, inside);
    picks.push_back(pick_of(report, slow));
  }
}

Result<Explanation> explain_best(const store::TraceFile& file, std::vector<Pick> picks, std::size_t most) {
  Explanation explanation;
  std::ranges::stable_sort(picks, std::greater(), [](const Pick& pick) {
    return std::pair(pick.suspect.rank, pick.suspect.range.length());
  });
  explanation.rank = picks.empty() ? Rank::short_wait : picks.front().suspect.rank;
  for (const Pick& pick : picks) {
    if (pick.suspect.rank != explanation.rank || explanation.stalls.size() == most) break;
    explanation.stalls.push_back(
        TRY(explain_in_file(file, pick.suspect.thread, pick.suspect.range, pick.job)));
  }
  for (Stall& stall : explanation.stalls) {
    if (explanation.rank == Rank::short_wait) stall.advice.clear();
  }
  return explanation;
}

}  // namespace

Result<Stall> explain_in_file(const store::TraceFile& file, ThreadId thread, TimeRange range,
                              std::optional<JobContext> job) {
  Excerpt excerpt(file.outline(), thread, range);
  // A thread that sleeps through a chunk is in its checkpoint only now and then, but is in that of its
  // wake-up.
  TRY(replay(file, chunks_for_cores_from(file, range.start), excerpt));
  return explain_stretch(file.outline(), excerpt, thread, range, job);
}

Result<Explanation> explain_worst(const store::TraceFile& file, const Selection& selection,
                                  const StallQuery& query) {
  auto loops = std::async(std::launch::async | std::launch::deferred,
                          [&] { return find_jobs(file, selection, query.jobs, {.worst = query.most}, 1); });
  // A few more, since slow jobs will stand for some of them.
  StallFinder finder(file.outline(), selection, query.named, 4 * query.most);
  TRY(replay(file, chunks_from(file, selection.window.start), finder));
  std::vector<Pick> picks;
  for (const Suspect& suspect : finder.finish()) picks.push_back({suspect});
  const std::vector<LoopReport> reports = TRY(loops.get());
  for (const LoopReport& report : reports) add_slow_jobs(report, picks);
  return explain_best(file, std::move(picks), query.most);
}

Result<Explanation> explain_moment(const store::TraceFile& file, const Selection& selection,
                                   const StallQuery& query, Nanos time) {
  Snapshot snapshot(selection, time);
  TRY(replay(file, chunks_from(file, time), snapshot));
  std::vector<Pick> picks;
  for (const Suspect& suspect : snapshot.found) picks.push_back({suspect});
  const std::vector<LoopReport> reports = TRY(find_jobs(file, selection, query.jobs, {.at = time}));
  for (const LoopReport& report : reports) {
    const auto pick =
        std::ranges::find(picks, report.loop.thread, [](const Pick& one) { return one.suspect.thread; });
    if (report.jobs.empty() || pick == picks.end()) continue;
    if (report.loop.boundaries == Boundaries::inferred && pick->suspect.rank == Rank::stall) {
      pick->job = {report.jobs.back(), report.typical};
    } else {
      *pick = pick_of(report, report.jobs.back());
    }
  }
  Explanation explanation = TRY(explain_best(file, std::move(picks), query.most));
  if (explanation.stalls.empty()) return Error{"No thread that was asked for lived at that moment."};
  explanation.rank = Rank::stall;
  return explanation;
}

Result<Explanation> explain_job(const store::TraceFile& file, const Selection& selection,
                                const StallQuery& query, std::int64_t number) {
  const std::vector<LoopReport> reports = TRY(find_jobs(file, selection, query.jobs, {.number = number}));
  if (reports.empty())
    return Error{"No loop was found, so there is no job to explain. Mark the loop, or use --at TIME."};
  const bool marked = reports.front().loop.boundaries != Boundaries::inferred;
  std::vector<Pick> picks;
  std::int64_t most_jobs = 0;
  for (const LoopReport& report : reports) {
    if (marked && !query.named && report.loop.boundaries == Boundaries::inferred) break;
    most_jobs = std::max(most_jobs, report.loop.jobs);
    if (!report.jobs.empty()) picks.push_back(pick_of(report, report.jobs.front()));
  }
  if (picks.empty())
    return Error{fmt::format("There is no job {} here: they go from 1 to {}. To list them: jobs --format csv",
                             number, most_jobs)};
  return explain_best(file, std::move(picks), query.most);
}

}  // namespace schedwhy
