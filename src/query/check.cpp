#include "query/check.hpp"

#include <set>
#include <unordered_map>

#include "query/flows/flow_limit.hpp"
#include "query/stall_limit.hpp"
#include "query/stalls/explain.hpp"
#include "query/stalls/rules.hpp"
#include "query/summary.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Each thread's waits as they would be if all its unknown time had been spent queued.
class WorstCaseWaits : public Observer {
 public:
  explicit WorstCaseWaits(const Selection& selection) : selection_(selection) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (!selection_.has_thread(id)) return;
    if (was.state == State::queued || was.state == State::unknown) {
      threads_[id].open += selection_.window.clip(was.since, end).length();
    } else {
      end_wait(id);
    }
  }
  void on_lifetime(ThreadId id, Nanos /*born*/, Nanos /*end*/) { end_wait(id); }

  const Histogram& of(ThreadId id) { return threads_[id].lengths; }

 private:
  struct Waits {
    Histogram lengths;
    Nanos open = 0;  // the length of the current wait so far
  };

  void end_wait(ThreadId id) {
    const auto thread = threads_.find(id);
    if (thread != threads_.end() && thread->second.open > 0)
      thread->second.lengths.add(std::exchange(thread->second.open, 0));
  }

  const Selection& selection_;
  std::unordered_map<ThreadId, Waits> threads_;
};

class LimitChecker {
  using Outcome = LimitResult::Outcome;
  using Why = UndecidedReason::Kind;

 public:
  LimitChecker(const store::TraceFile& file, const Summary& summary)
      : file_(file), trace_(file.outline()), sees_(trace_.info.sees), summary_(summary) {}

  Result<LimitResult> queue(LimitKind kind, Nanos limit) const {
    if (!sees_.switches) return undecided({kind}, {Why::source_lacks_waits});
    const bool longest = kind == LimitKind::queue;
    const auto figure = [longest](const Histogram& waits) {
      return longest ? waits.max() : waits.percentile(99).value_or(0);
    };
    const SummaryRow& worst = *std::ranges::max_element(
        summary_.threads, {}, [&](const SummaryRow& row) { return figure(row.totals->waits); });
    const Nanos wait = figure(worst.totals->waits);
    LimitResult result{kind, Outcome::passed, MeasuredWait{worst.id, wait, limit}, worst.id, wait};
    // The waits that a source misses could only add to the longest, but could lower a percentile.
    if (wait > limit && (longest || sees_.wakeups)) {
      result.outcome = Outcome::broken;
      result.stall = TRY(explain_stall(file_, {worst.id, worst.totals->worst_wait}));
      return result;
    }
    if (!sees_.wakeups) return undecided(result, {Why::source_lacks_wakeups});
    if (const std::optional<Why> missing = missing_part()) return undecided(result, {*missing});
    if (summary_.overall.in(State::unknown) == 0) return result;
    WorstCaseWaits worst_case(summary_.selection);
    TRY(replay(file_, chunks_from(file_, summary_.selection.window.start), worst_case));
    for (const SummaryRow& row : summary_.threads) {
      if (figure(worst_case.of(row.id)) > limit) return undecided(result, {Why::gap_may_hide_wait, row.id});
    }
    return result;
  }

  Result<LimitResult> stall(Nanos limit, const JobOptions& jobs) const {
    if (!sees_.switches || sees_.lacks_cores) return undecided({LimitKind::stall}, {Why::source_lacks_waits});
    const LimitResult result = TRY(check_stalls(file_, summary_, limit, jobs));
    return result.outcome == Outcome::broken ? result : pass_if_complete(result);
  }

  LimitResult migrations(std::int64_t limit) const {
    const auto count = [this](const SummaryRow& row) {
      return std::max(row.totals->migrations, kernel_growth(summary_, row).migrations.value_or(0));
    };
    const SummaryRow& worst = *std::ranges::max_element(summary_.threads, {}, count);
    LimitResult result{LimitKind::migrations, count(worst) > limit ? Outcome::broken : Outcome::passed,
                       MeasuredMigrations{worst.id, count(worst), worst.totals->cores(), limit}, worst.id,
                       count(worst)};
    if (result.outcome == Outcome::broken) return result;
    const bool kernel_counted =
        sees_.switches && std::ranges::all_of(summary_.threads, [this](const SummaryRow& row) {
          return kernel_growth(summary_, row).migrations.has_value();
        });
    if (!sees_.migrations && !kernel_counted) return undecided(result, {Why::source_lacks_migrations});
    return pass_if_complete(result);
  }

  LimitResult cores(const CpuSet& allowed) const {
    std::optional<MeasuredForbiddenCore> worst;
    for (const SummaryRow& row : summary_.threads) {
      for (const SmallSums::Item& core : row.totals->running_by_core.items()) {
        const auto cpu = static_cast<CpuId>(core.key);
        if (!allowed.contains(cpu) && (!worst || core.sum > worst->running))
          worst = MeasuredForbiddenCore{row.id, cpu, core.sum, allowed};
      }
    }
    if (worst) return {LimitKind::cores, Outcome::broken, *worst, worst->thread, worst->running};

    const LimitResult result{LimitKind::cores, Outcome::passed,
                             MeasuredCores{summary_.overall.cores(), allowed}};
    if (!sees_.switches) return undecided(result, {Why::source_samples_cores});
    const auto leaves_allowed = [&](const SmallSums::Item& move) {
      const auto [from, to] = Totals::cores_of_move(move.key);
      return !allowed.contains(from) || !allowed.contains(to);
    };
    const auto may_have_run_elsewhere = [&](const SummaryRow& row) {
      return row.totals->in(Detail::gap) > 0 &&
             (row.totals->cores().empty() || std::ranges::any_of(row.totals->moves.items(), leaves_allowed));
    };
    if (std::ranges::any_of(summary_.threads, may_have_run_elsewhere))
      return undecided(result, {Why::gap_may_hide_core});
    return pass_if_complete(result);
  }

  Result<LimitResult> misses(std::int64_t limit, const JobOptions& options) const {
    std::vector<LoopReport> reports = TRY(loops_with_deadlines(options));
    if (reports.empty()) return undecided({LimitKind::misses}, {Why::no_loop});
    // Where a program marks some loops, the limit is about those, unless the user named the threads.
    if (!summary_.selection.named && !is_inferred(reports.front())) std::erase_if(reports, is_inferred);

    const LoopReport& worst = *std::ranges::max_element(
        reports, {}, [](const LoopReport& report) { return std::pair(is_certain(report), report.misses); });
    const ThreadId thread = worst.loop.thread;
    LimitResult result{
        LimitKind::misses, Outcome::passed,
        MeasuredMisses{thread, worst.deadline, worst.misses, worst.count, is_inferred(worst), limit}, thread,
        worst.misses};
    if (trace_.counts.lost_marks > 0) return undecided(result, {Why::lost_marks});
    if (worst.misses > limit && is_certain(worst)) {
      result.outcome = Outcome::broken;
      const NumberedJob& slow = worst.worst.front();
      if (sees_.switches) {
        result.stall =
            TRY(explain_stall(file_, {thread, {slow.job.release, slow.job.end}, context_of(worst, slow)}));
      }
      return result;
    }
    if (!sees_.wakeups) return undecided(result, {Why::source_lacks_releases});
    if (std::ranges::all_of(
            reports, [](const LoopReport& one) { return one.count == 0 && one.longest_stall() == nullptr; }))
      return undecided(result, {Why::no_job_in_window});
    std::set<ThreadId> with_loop;
    for (const LoopReport& report : reports) with_loop.insert(report.loop.thread);
    if (summary_.selection.named && with_loop.size() < summary_.threads.size())
      return undecided(result, {Why::thread_without_loop});
    for (const LoopReport& report : reports) {
      const LoopStall* stall = stall_beyond_limit(report, limit);
      std::optional<UndecidedReason> reason = doubt_about(report, limit, options, stall != nullptr);
      if (!reason) continue;
      result.thread = report.loop.thread;
      result.value = report.misses;
      if (stall != nullptr) result.stall = TRY(explain_stall(file_, {stall->thread, stall->range}));
      return undecided(std::move(result), std::move(*reason));
    }
    return pass_if_complete(result);
  }

  LimitResult flow(LimitKind kind, Nanos limit, const Flows& flows) const {
    const LimitResult result = check_flows(trace_, flows, kind, limit);
    return result.outcome == Outcome::passed ? pass_if_complete(result) : result;
  }

 private:
  // Jobs between idle waits have a deadline only if the user gave one for that very thread, and it has no
  // loop.
  Result<std::vector<LoopReport>> loops_with_deadlines(const JobOptions& options) const {
    using Scope = LoopReports::Scope;
    const Scope scope = options.deadline && summary_.selection.named ? Scope::threads : Scope::loops;
    std::vector<LoopReport> reports =
        TRY(find_jobs(file_, summary_.selection, options, {.worst = 1, .scope = scope}));
    std::erase_if(reports, [](const LoopReport& report) {
      return report.loop.boundaries == Boundaries::idle && report.shares_thread;
    });
    return reports;
  }

  static bool is_inferred(const LoopReport& report) { return !is_marked(report.loop.boundaries); }
  static bool is_certain(const LoopReport& report) { return report.loop.confidence >= kLeastLoopConfidence; }

  static LimitResult undecided(LimitResult result, UndecidedReason reason) {
    result.outcome = Outcome::undecided;
    result.reason = std::move(reason);
    return result;
  }

  LimitResult pass_if_complete(const LimitResult& result) const {
    const std::optional<Why> missing = missing_part();
    return missing ? undecided(result, {*missing}) : result;
  }

  // The loop's longest stall outside its jobs, if the stalls could hide more misses than the limit allows. A
  // stall that is shorter than the deadline counts like one job that may have missed it.
  static const LoopStall* stall_beyond_limit(const LoopReport& report, std::int64_t limit) {
    const LoopStall* stall = report.longest_stall();
    if (stall == nullptr) return nullptr;
    const bool matters = report.tail || stall->length > stall->deadline ||
                         report.misses + report.undecided + report.stall_count > limit;
    return matters ? stall : nullptr;
  }

  // Why the jobs of a loop do not show that it kept to the limit on misses. Nothing if they do.
  static std::optional<UndecidedReason> doubt_about(const LoopReport& report, std::int64_t limit,
                                                    const JobOptions& options, bool stalls_matter) {
    const ThreadId thread = report.loop.thread;
    if (!is_certain(report)) return UndecidedReason{Why::uncertain_loop, thread};
    // With marks and a deadline, the user has said where the jobs are and that they need no period.
    const bool needs_period = !options.deadline || is_inferred(report);
    for (const LoopCaveat caveat :
         find_loop_caveats(report, needs_period && report.misses + report.pauses > limit)) {
      // The user may well want marks of different names to cut the jobs.
      if (caveat == LoopCaveat::mixed_marks || (caveat == LoopCaveat::stalls && !stalls_matter)) continue;
      return UndecidedReason{Why::loop_caveat, thread, caveat, report};
    }
    const bool only_pauses = report.count == 0 && report.pauses > 0;
    if ((report.response.count() == 0 && !only_pauses) || report.deadline == 0)
      return UndecidedReason{Why::too_few_jobs, thread};
    if (report.misses + report.undecided > limit) return UndecidedReason{Why::partial_jobs, thread};
    return std::nullopt;
  }

  // A missing part of the trace that could hide anything at all.
  std::optional<Why> missing_part() const {
    if (trace_.counts.lost_events > 0) return Why::lost_events;
    if (summary_.overall.in(Detail::damaged) > 0 || !trace_.complete) return Why::damaged_file;
    if (sees_.lacks_losses && summary_.overall.in(Detail::gap) > 0) return Why::unexplained_gaps;
    if (summary_.overall.in(Detail::hidden) > 0) return Why::hidden_program;
    return std::nullopt;
  }

  const store::TraceFile& file_;
  const TraceOutline& trace_;
  const Sight& sees_;
  const Summary& summary_;
};

}  // namespace

Result<std::vector<LimitResult>> check_limits(const store::TraceFile& file, const Selection& selection,
                                              const Limits& limits) {
  const Summary summary = TRY(summarize(file, selection));
  if (summary.threads.empty())
    return Error{"No thread that was asked for lived in this time, so there is nothing to check."};
  const LimitChecker checker(file, summary);
  std::vector<LimitResult> results;
  if (limits.stall) results.push_back(TRY(checker.stall(*limits.stall, limits.jobs)));
  if (limits.queue) results.push_back(TRY(checker.queue(LimitKind::queue, *limits.queue)));
  if (limits.queue_p99) results.push_back(TRY(checker.queue(LimitKind::queue_p99, *limits.queue_p99)));
  if (limits.misses) results.push_back(TRY(checker.misses(*limits.misses, limits.jobs)));
  if (limits.migrations) results.push_back(checker.migrations(*limits.migrations));
  if (limits.cores) results.push_back(checker.cores(*limits.cores));
  if (limits.flow || limits.flow_p99) {
    const Flows flows = TRY(Flows::ask(file, selection, limits.flows, 1));
    if (limits.flow) results.push_back(checker.flow(LimitKind::flow, *limits.flow, flows));
    if (limits.flow_p99) results.push_back(checker.flow(LimitKind::flow_p99, *limits.flow_p99, flows));
  }
  return results;
}

bool all_limits_passed(std::span<const LimitResult> results) {
  return std::ranges::all_of(
      results, [](const LimitResult& result) { return result.outcome == LimitResult::Outcome::passed; });
}

}  // namespace schedwhy
