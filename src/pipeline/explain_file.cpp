#include "pipeline/explain_file.hpp"

#include <fmt/core.h>

#include "pipeline/find_jobs.hpp"
#include "pipeline/replay.hpp"

namespace schedwhy {
namespace {

using Rank = Suspect::Rank;

// The interval that each selected thread is in at one moment.
class Snapshot : public Observer {
 public:
  Snapshot(const Selection& selection, Nanos time) : selection_(selection), time_(time) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (end <= time_ || (cause != nullptr && cause->splits_wait())) return;
    const TimeRange range{was.state == State::queued ? was.wait_start() : was.since, end};
    if (!selection_.has_thread(id) || !range.contains(time_) || !selection_.has_cpu(was.cpu)) return;
    const bool held_up = was.state == State::queued || was.state == State::blocked;
    // Only the order counts here: a thread that is held up, then one that runs, then one that sleeps.
    const Rank rank = held_up ? Rank::stall : was.state == State::running ? Rank::sleep : Rank::short_wait;
    found.push_back({id, selection_.window.clip(range.start, range.end), rank});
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
// `by_chance`: no one asked about this thread, which may well sleep whenever it has nothing to do.
void add_slow_jobs(const LoopReport& report, bool by_chance, std::vector<Pick>& picks) {
  const Nanos usual = report.typical ? report.typical->response() : 0;
  for (const NumberedJob& slow : report.worst) {
    const Nanos excess = slow.job.response() - usual;
    const bool inferred = report.loop.boundaries == Boundaries::inferred;
    const bool missed = slow.job.missed() == true && (!inferred || excess >= kNotableStall);
    if (inferred && by_chance && 2 * slow.job.times.in(State::queued) < excess) continue;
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
  const bool marked = report.loop.boundaries != Boundaries::inferred;
  const auto add_stall = [&](const LoopStall& stall, Rank rank) {
    // It stands for the waits inside it, as a slow job does.
    std::erase_if(picks, [&](const Pick& pick) {
      return pick.suspect.thread == stall.thread && !pick.job && pick.suspect.rank <= rank &&
             2 * overlap(pick.suspect.range, stall.range) > pick.suspect.range.length();
    });
    picks.push_back({{stall.thread, stall.range, rank}});
  };
  for (const LoopStall& stall : report.stalls) add_stall(stall, Rank::stall);
  if (report.tail)
    add_stall(*report.tail, marked && !report.tail->may_be_shutdown ? Rank::stall : Rank::sleep);
  // A pause may be meant, so it never outranks a stall.
  const auto is_pause = [&](const Pick& pick) {
    return pick.suspect.thread == report.loop.thread && overlap(pick.suspect.range, report.longest_pause) > 0;
  };
  if (report.pauses > 0 && 20 * report.pauses <= report.count && std::ranges::none_of(picks, is_pause))
    picks.push_back({{report.loop.thread, report.longest_pause, Rank::sleep}});
}

ChosenStalls choose_best(std::vector<Pick> picks, std::size_t most) {
  ChosenStalls chosen;
  std::ranges::stable_sort(picks, std::greater(), [](const Pick& pick) {
    return std::pair(pick.suspect.rank, pick.suspect.range.length());
  });
  chosen.rank = picks.empty() ? Rank::short_wait : picks.front().suspect.rank;
  for (const Pick& pick : picks) {
    if (pick.suspect.rank != chosen.rank || chosen.stalls.size() == most) break;
    chosen.stalls.push_back({pick.suspect.thread, pick.suspect.range, pick.job});
  }
  chosen.needs_advice = chosen.rank != Rank::short_wait;
  return chosen;
}

}  // namespace

Result<ChosenStalls> choose_worst(const store::TraceFile& file, const Selection& selection,
                                  const StallQuery& query) {
  // With few threads, one pass for their loops takes about as long as ours beside it.
  const bool many = std::ranges::count(selection.threads, 1) > 16;
  auto loops = std::async(std::launch::async | std::launch::deferred, [&] {
    return find_jobs(file, selection, query.jobs, {.worst = query.most}, many);
  });
  // A few more, since slow jobs will stand for some of them.
  StallFinder finder(file.outline(), selection, query.named, 4 * query.most);
  TRY(replay(file, chunks_from(file, selection.window.start), finder));
  std::vector<Pick> picks;
  for (const Suspect& suspect : finder.finish()) picks.push_back({suspect});
  const std::vector<LoopReport> reports = TRY(loops.get());
  for (const LoopReport& report : reports) {
    const bool by_chance = !query.named && !file.outline().threads[report.loop.thread].target;
    if (selection.cpus.empty()) add_slow_jobs(report, by_chance, picks);  // a job is not tied to a core
  }
  return choose_best(std::move(picks), query.most);
}

Result<ChosenStalls> choose_moment(const store::TraceFile& file, const Selection& selection,
                                   const StallQuery& query, Nanos time) {
  if (!selection.window.contains(time))
    return Error{"--at lies outside --from and --to. All three count from the start of the trace."};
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
  ChosenStalls chosen = choose_best(std::move(picks), query.most);
  if (chosen.stalls.empty()) return Error{"No thread that was asked for lived at that moment."};
  chosen.rank = Rank::stall;
  return chosen;
}

Result<ChosenStalls> choose_job(const store::TraceFile& file, const Selection& selection,
                                const StallQuery& query, std::int64_t number) {
  std::vector<Pick> picks;
  for (const LoopReport& report : TRY(find_numbered_job(file, selection, query.jobs, number, query.named)))
    picks.push_back(pick_of(report, report.jobs.front()));
  return choose_best(std::move(picks), query.most);
}

}  // namespace schedwhy
