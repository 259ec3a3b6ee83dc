#include "query/check.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "query/jobs.hpp"
#include "query/stalls/explain.hpp"
#include "query/summary.hpp"
#include "render/figures.hpp"
#include "replay/replay.hpp"
#include "report/job_columns.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy {
namespace {

using Outcome = LimitResult::Outcome;

// An inferred loop with less confidence may be no loop, so it neither breaks nor passes a limit.
constexpr double kLeastConfidence = 0.5;

// Each thread's waits as they would be if all its unknown time had been spent queued.
class WorstCase : public Observer {
 public:
  explicit WorstCase(const Selection& selection) : selection_(selection) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    if (!selection_.has_thread(id)) return;
    Waits& thread = threads[id];
    if (was.state == State::queued || was.state == State::unknown) {
      thread.open += selection_.window.clip(was.since, end).length();
    } else {
      on_lifetime(id, 0, 0);
    }
  }
  void on_lifetime(ThreadId id, Nanos /*born*/, Nanos /*end*/) {
    const auto thread = threads.find(id);
    if (thread != threads.end() && thread->second.open > 0)
      thread->second.lengths.add(std::exchange(thread->second.open, 0));
  }

  struct Waits {
    Histogram lengths;
    Nanos open = 0;
  };
  std::unordered_map<ThreadId, Waits> threads;

 private:
  const Selection& selection_;
};

class Checker {
 public:
  Checker(const store::TraceFile& file, const Summary& summary)
      : file_(file), trace_(file.outline()), summary_(summary) {}

  Result<LimitResult> queue(std::string_view name, Nanos limit, int percent) {
    LimitResult result{name, Outcome::undecided, {}};
    const std::string what = percent == 100 ? "longest wait for a core" : "p99 wait for a core";
    if (!trace_.info.sees.switches) return because_the_source(result, "sees no single wait");
    const auto figure = [percent](const Histogram& waits) {
      return percent == 100 ? waits.max() : waits.percentile(percent).value_or(0);
    };
    const SummaryRow& worst = *std::ranges::max_element(
        summary_.threads, {}, [&](const SummaryRow& row) { return figure(row.totals->waits); });
    const Nanos value = figure(worst.totals->waits);
    result = {name, Outcome::passed,
              fmt::format("The {} was {}, of {}. The limit is {}.", what, format_duration(value),
                          mention(*worst.info), format_duration(limit)),
              worst.id, value};
    // The waits that a source misses could only add to the longest, but could lower a percentile.
    if (value > limit && (percent == 100 || trace_.info.sees.wakeups)) {
      result.outcome = Outcome::broken;
      result.stall = TRY(explain_stall(file_, {worst.id, worst.totals->worst_wait.range}));
      return result;
    }
    if (!trace_.info.sees.wakeups)
      return because_the_source(result, "does not see the waits after a wake-up");
    if (const std::string hole = holes(); !hole.empty()) return because(result, hole);
    if (summary_.overall.in(State::unknown) == 0) return result;
    WorstCase worst_case(summary_.selection);
    TRY(replay(file_, chunks_from(file_, summary_.selection.window.start), worst_case));
    for (const SummaryRow& row : summary_.threads) {
      if (figure(worst_case.threads[row.id].lengths) > limit)
        return because(result, fmt::format("the kernel left out events of {}, and its unknown time could "
                                           "hide a longer wait. Record again",
                                           mention(*row.info)));
    }
    return result;
  }

  LimitResult migrations(std::int64_t limit) const {
    const auto count = [](const SummaryRow& row) {
      return std::max(row.totals->migrations, row.kernel.migrations.value_or(0));
    };
    const SummaryRow& worst = *std::ranges::max_element(summary_.threads, {}, count);
    LimitResult result{"max-migrations", count(worst) > limit ? Outcome::broken : Outcome::passed,
                       fmt::format("The most migrations were {}, of {}. The limit is {}.",
                                   format_count(count(worst)), mention(*worst.info), format_count(limit)),
                       worst.id, count(worst)};
    if (result.outcome == Outcome::broken) {
      if (!worst.totals->cores().empty())
        result.text += " It ran on cores " + worst.totals->cores().to_string() + ".";
      return result;
    }
    const bool kernel_counted =
        trace_.info.sees.switches && std::ranges::all_of(summary_.threads, [](const SummaryRow& row) {
          return row.kernel.migrations.has_value();
        });
    if (!trace_.info.sees.migrations && !kernel_counted)
      return because_the_source(result, "can miss migrations");
    const std::string hole = holes();
    return hole.empty() ? result : because(result, hole);
  }

  LimitResult cores(const CpuSet& allowed) const {
    LimitResult result{
        "cores", Outcome::passed,
        fmt::format("The threads ran on cores {}. Allowed are {}.",
                    summary_.overall.cores().empty() ? "none" : summary_.overall.cores().to_string(),
                    allowed.to_string())};
    bool may_have_strayed = false;
    for (const SummaryRow& row : summary_.threads) {
      for (const SmallSums::Item& core : row.totals->running_by_core.items()) {
        if (allowed.contains(static_cast<CpuId>(core.key)) || core.sum <= result.value) continue;
        result = {"cores", Outcome::broken,
                  fmt::format("{} ran on core {} for {}. Allowed are {}.", mention(*row.info), core.key,
                              format_duration(core.sum), allowed.to_string()),
                  row.id, core.sum};
      }
      const auto strays = [&](const SmallSums::Item& move) {
        const auto [from, to] = Totals::cores_of_move(move.key);
        return !allowed.contains(from) || !allowed.contains(to);
      };
      may_have_strayed |=
          row.totals->in(Detail::gap) > 0 &&
          (row.totals->cores().empty() || std::ranges::any_of(row.totals->moves.items(), strays));
    }
    if (result.outcome == Outcome::broken) return result;
    if (!trace_.info.sees.switches) return because_the_source(result, "only samples the cores");
    if (may_have_strayed)
      return because(
          result,
          "the kernel left out switches of a thread that may have been on another core. Record again");
    const std::string hole = holes();
    return hole.empty() ? result : because(result, hole);
  }

  Result<LimitResult> misses(const Limits& limits) const {
    LimitResult result{"max-misses", Outcome::undecided, {}};
    std::vector<LoopReport> reports = TRY(find_jobs(file_, summary_.selection, limits.jobs, {.worst = 1}));
    if (reports.empty())
      return because(result, "no loop was found. Mark it with SCHEDWHY_FRAME or --mark-function");
    if (!summary_.selection.named && reports.front().loop.boundaries != Boundaries::inferred)
      std::erase_if(reports,
                    [](const LoopReport& report) { return report.loop.boundaries == Boundaries::inferred; });

    const LoopReport& worst = *std::ranges::max_element(reports, {}, [](const LoopReport& report) {
      return std::pair(report.loop.confidence >= kLeastConfidence, report.misses);
    });
    const std::int64_t limit = limits.misses.value_or(0);
    result = {"max-misses", Outcome::passed,
              fmt::format("{} missed its deadline of {} in {} of {}{}. The limit is {}.",
                          mention(trace_.threads[worst.loop.thread]), format_duration(worst.deadline),
                          format_count(worst.misses), format_quantity(worst.count, "job"),
                          worst.loop.boundaries == Boundaries::inferred ? ", which are inferred" : "",
                          format_count(limit)),
              worst.loop.thread, worst.misses};
    if (trace_.counts.lost_marks > 0)
      return because(result, "markers were lost, which joins jobs. Mark less often");
    if (worst.misses > limit && worst.loop.confidence >= kLeastConfidence) {
      result.outcome = Outcome::broken;
      const NumberedJob& slow = worst.worst.front();
      if (trace_.info.sees.switches)
        result.stall = TRY(explain_stall(
            file_, {worst.loop.thread, {slow.job.release, slow.job.end}, JobContext{slow, worst.typical}}));
      return result;
    }
    if (!trace_.info.sees.wakeups) return because_the_source(result, "does not see releases");
    if (std::ranges::all_of(
            reports, [](const LoopReport& one) { return one.count == 0 && one.longest_stall() == nullptr; }))
      return because(result, "no job lies between --from and --to");
    if (summary_.selection.named && reports.size() < summary_.threads.size())
      return because(result, "no loop was found in some of the threads");
    for (const LoopReport& report : reports) {
      const LoopStall* stall = report.longest_stall();
      // One that is shorter than the deadline counts like a job that may have missed it.
      const bool stalled =
          stall != nullptr && (report.tail || stall->length > stall->deadline ||
                               report.misses + report.undecided + report.stall_count > limit);
      const std::string doubt = doubt_about(report, limits, stalled);
      if (doubt.empty()) continue;
      result.thread = report.loop.thread;
      result.value = report.misses;
      if (stalled) result.stall = TRY(explain_stall(file_, {stall->thread, stall->range}));
      return because(result, doubt);
    }
    const std::string hole = holes();
    return hole.empty() ? result : because(result, hole);
  }

 private:
  static LimitResult because(LimitResult result, const std::string& reason) {
    result.outcome = Outcome::undecided;
    result.text = "The trace cannot decide this: " + reason + "." +
                  (result.text.empty() ? "" : " As far as it shows: " + result.text);
    return result;
  }

  LimitResult because_the_source(const LimitResult& result, std::string_view lack) const {
    return because(result, fmt::format("the {} source {}. {}", trace_.info.source, lack,
                                       advise_full_recording(trace_.info)));
  }

  // Why the jobs of a loop do not show that it kept to the limit on misses. Empty if they do.
  std::string doubt_about(LoopReport report, const Limits& limits, bool stalled) const {
    const std::int64_t limit = limits.misses.value_or(0);
    const std::string who = mention(trace_.threads[report.loop.thread]);
    if (report.loop.confidence < kLeastConfidence) return "the loop of " + who + " is too uncertain. Mark it";
    report.loop.mixed_marks = false;  // the user may well want that
    if (!stalled) report.stalls.clear();
    // With marks and a deadline, the user has said where the jobs are and that they need no period.
    const bool needs_period = !limits.jobs.deadline || report.loop.boundaries == Boundaries::inferred;
    std::vector<std::string> caveats =
        caveats_of(trace_, report, needs_period && report.misses + report.pauses > limit);
    if (!caveats.empty()) {
      caveats.front().pop_back();
      return "the jobs of " + who + " leave something out. " + caveats.front();
    }
    const bool only_pauses = report.count == 0 && report.pauses > 0;
    if ((report.response.count() == 0 && !only_pauses) || report.deadline == 0)
      return who + " has too few jobs";
    if (report.misses + report.undecided > limit)
      return "the trace does not show the whole of some jobs of " + who + ". To list them: jobs --format csv";
    return "";
  }

  // Empty if nothing is missing that could hide anything at all.
  std::string holes() const {
    if (trace_.counts.lost_events > 0) return "events were lost. " + advise_larger_buffer(trace_.info);
    if (summary_.overall.in(Detail::damaged) > 0 || !trace_.complete)
      return "the file is damaged or was cut short";
    if (trace_.info.sees.lacks_losses && summary_.overall.in(Detail::gap) > 0)
      return "events are missing, and this format cannot show whether they were lost. Check the file that it "
             "was made from";
    return summary_.overall.in(Detail::hidden) > 0 ? "a program could not be watched. Record with sudo" : "";
  }

  const store::TraceFile& file_;
  const TraceOutline& trace_;
  const Summary& summary_;
};

}  // namespace

Result<std::vector<LimitResult>> check_limits(const store::TraceFile& file, const Selection& selection,
                                              const Limits& limits) {
  const Summary summary = TRY(summarize(file, selection));
  if (summary.threads.empty())
    return Error{"No thread that was asked for lived in this time, so there is nothing to check."};
  Checker checker(file, summary);
  std::vector<LimitResult> results;
  if (limits.queue) results.push_back(TRY(checker.queue("max-queue", *limits.queue, 100)));
  if (limits.queue_p99) results.push_back(TRY(checker.queue("max-p99-queue", *limits.queue_p99, 99)));
  if (limits.misses) results.push_back(TRY(checker.misses(limits)));
  if (limits.migrations) results.push_back(checker.migrations(*limits.migrations));
  if (limits.cores) results.push_back(checker.cores(*limits.cores));
  return results;
}

}  // namespace schedwhy
