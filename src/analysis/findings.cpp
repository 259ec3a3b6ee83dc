#include "analysis/findings.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/culprits.hpp"
#include "analysis/disagreement.hpp"
#include "analysis/explain/stall_finder.hpp"
#include "analysis/long_wait.hpp"
#include "analysis/recording_advice.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

using Findings = std::vector<Finding>;

std::string percent(Nanos part, Nanos whole) {
  return format_percent(static_cast<double>(part), static_cast<double>(whole));
}

const SummaryRow* thread_with_most(const Summary& summary,
                                   const std::function<Nanos(const Totals&)>& measure) {
  const auto most = std::ranges::max_element(summary.threads, {},
                                             [&](const SummaryRow& row) { return measure(*row.totals); });
  return most == summary.threads.end() ? nullptr : &*most;
}

Result<> find_long_waits(const Summary& summary, const Revisit& revisit, Findings& findings) {
  constexpr std::size_t kMostWaits = 3;
  std::vector<Wait> waits;
  for (const SummaryRow& row : summary.threads) {
    const Wait& wait = row.totals->worst_wait;
    if (wait.range.length() >= kNotableStall && summary.selection.has_cpu(wait.cpu)) waits.push_back(wait);
  }
  std::ranges::stable_sort(waits, std::greater(), [](const Wait& wait) { return wait.range.length(); });

  std::set<std::string_view> names;
  for (const Wait& wait : waits) {
    if (names.size() == kMostWaits || wait.range.length() * 5 < waits.front().range.length()) break;
    if (!names.insert(summary.trace->threads[wait.thread].name).second) continue;
    findings.push_back(describe_wait(*summary.trace, wait, TRY(revisit(wait.thread, wait.range, {}))));
  }
  return Ok{};
}

Result<> find_misses(const Summary& summary, const std::vector<LoopReport>& loops, const Revisit& revisit,
                     Findings& findings) {
  const auto worst = std::ranges::max_element(loops, {}, &LoopReport::misses);
  if (worst == loops.end() || worst->misses == 0) return Ok{};
  const NumberedJob& slow = worst->worst.front();
  if (slow.job.response() - slow.job.deadline < kNotableStall) return Ok{};
  const Stall stall =
      TRY(revisit(worst->loop.thread, {slow.job.release, slow.job.end}, JobContext{slow, worst->typical}));
  findings.push_back(describe_misses(*summary.trace, *worst, stall));
  return Ok{};
}

Result<> find_freeze(const Summary& summary, const std::vector<LoopReport>& loops, const Revisit& revisit,
                     Findings& findings) {
  // No one has set a deadline here, so it takes a stall that a person would notice.
  constexpr Nanos kLeastFreeze = 100 * kMillisecond;
  const LoopStall* longest = nullptr;
  const auto consider = [&](const LoopStall& stall) {
    const bool is_told = std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.thread == stall.thread && finding.range &&
             2 * stall.range.clip(finding.range->start, finding.range->end).length() > stall.length;
    });
    if (!is_told && !stall.may_be_shutdown &&
        stall.length >= (longest == nullptr ? kLeastFreeze : longest->length))
      longest = &stall;
  };
  for (const LoopReport& loop : loops) {
    if (!loop.stalls.empty()) consider(loop.stalls.front());
    if (loop.tail) consider(*loop.tail);
  }
  if (longest == nullptr) return Ok{};
  const Stall stall = TRY(revisit(longest->thread, longest->range, {}));
  findings.push_back(describe_freeze(*summary.trace, *longest, stall));
  return Ok{};
}

void find_throttling(const Summary& summary, Findings& findings) {
  const SummaryRow* row =
      thread_with_most(summary, [](const Totals& totals) { return totals.in(Detail::throttled); });
  const Nanos throttled = row != nullptr ? row->totals->in(Detail::throttled) : 0;
  if (throttled < 5 * kMillisecond || throttled < summary.selection.window.length() / 50) return;
  findings.push_back(
      {"throttled",
       fmt::format("{} was throttled for {} in all, {} of its time, by {}.", mention(*row->info),
                   format_duration(throttled), percent(throttled, row->totals->lifetime),
                   row->info->priority.is_deadline() ? "its own SCHED_DEADLINE runtime"
                   : row->info->priority.is_real_time()
                       ? "the limit on real-time threads"
                       : "the CPU quota on its cgroup, " + row->info->cgroup),
       row->id});
}

std::string describe_shares(const TraceOutline& trace, const std::vector<Culprit>& culprits) {
  Nanos total = 0;
  for (const Culprit& culprit : culprits) total += culprit.time;
  std::vector<std::string> shares;
  for (const Culprit& culprit : culprits) {
    if (shares.size() == 3 || (!shares.empty() && culprit.time < total / 50)) break;
    const std::string who = culprit.chief == kIdle     ? "nobody (the core was idle)"
                            : culprit.chief == kUnseen ? "something the trace does not show"
                                                       : mention(trace, culprit);
    shares.push_back(
        fmt::format("{} for {}{}", who, percent(culprit.time, total), shares.empty() ? " of that" : ""));
  }
  return shares.empty() ? "" : fmt::format(" The core was held by {}.", fmt::join(shares, ", "));
}

// A source without wake-ups sees only the waits after a preemption. The kernel's total has the rest.
Nanos all_queued(const Sight& sees, const SummaryRow& row) {
  const Totals& totals = *row.totals;
  const Nanos seen = totals.in(State::queued)-totals.in(Detail::throttled);
  if (sees.wakeups) return seen;
  return std::max(seen,
                  std::min(row.kernel.queued_ns.value_or(0), totals.lifetime - totals.in(State::running)));
}

void find_contention(const Summary& summary, Findings& findings) {
  const Sight& sees = summary.trace->info.sees;
  const auto queued_of = [&sees](const SummaryRow& row) { return all_queued(sees, row); };
  Nanos queued = 0;
  for (const SummaryRow& row : summary.threads) queued += queued_of(row);
  const Nanos running = summary.overall.in(State::running);
  const Nanos window = summary.selection.window.length();
  if (queued < 5 * kMillisecond || queued < running / 10 || queued < window / 20) return;
  // When one wait is most of it, that wait's own finding has said it all.
  if (!findings.empty() && summary.overall.waits.max() > queued / 2) return;

  const char* bound = sees.wakeups ? "" : "at least ";
  Finding finding{"contention", {}};
  const SummaryRow& chief = *std::ranges::max_element(summary.threads, {}, queued_of);
  if (const Nanos own = queued_of(chief); own >= queued - queued / 20) {
    finding.thread = chief.id;
    finding.text = fmt::format("{} was queued for {}{} in all, {} of its time.", mention(*chief.info), bound,
                               format_duration(own), percent(own, chief.totals->lifetime));
  } else {
    const auto cores = [window](Nanos time) {
      return static_cast<double>(time) / static_cast<double>(window);
    };
    finding.text = fmt::format(
        "The threads wanted {0}{1:.1f} cores on average and got {2:.1f}: they were queued for {0}{3} in all.",
        bound, cores(running + queued), cores(running), format_duration(queued));
  }
  if (summary.trace->info.sees.other_threads) {
    finding.text += describe_shares(*summary.trace, rank_culprits(*summary.trace, *summary.tally));
  }
  findings.push_back(std::move(finding));
}

void find_io_wait(const Summary& summary, Findings& findings) {
  const SummaryRow* row =
      thread_with_most(summary, [](const Totals& totals) { return totals.in(Detail::iowait); });
  const Nanos waited = row != nullptr ? row->totals->in(Detail::iowait) : 0;
  if (waited < 10 * kMillisecond || waited < summary.selection.window.length() / 10) return;
  findings.push_back({"io_wait",
                      fmt::format("{} was blocked on I/O for {}, {} of its time.", mention(*row->info),
                                  format_duration(waited), percent(waited, row->totals->lifetime)),
                      row->id});
}

void find_unknown_time(const Summary& summary, Findings& findings) {
  const auto share = [&](Detail why) { return percent(summary.overall.in(why), summary.overall.lifetime); };
  if (summary.overall.in(Detail::lost_events) > 0) {
    std::string where;
    if (const auto& loss = summary.tally->first_loss()) {
      where = fmt::format(", first on core {} at {} s", loss->cpu,
                          format_seconds(loss->time - summary.trace->range.start, 3));
    }
    findings.push_back({"lost_events", fmt::format("Events were lost{}. That leaves {} of the threads' time "
                                                   "unknown, and the counts too low. {}.",
                                                   where, share(Detail::lost_events),
                                                   advise_larger_buffer(summary.trace->info))});
  }
  if (summary.overall.in(Detail::hidden) > 0) {
    const SummaryRow& row =
        *thread_with_most(summary, [](const Totals& totals) { return totals.in(Detail::hidden); });
    findings.push_back(
        {"hidden",
         fmt::format("{} is a program that the recorder was not allowed to watch, such as a setuid "
                     "one. Its time is unknown, and whatever it started is missing. Record with sudo.",
                     mention(*row.info)),
         row.id});
  }
  if (summary.overall.in(Detail::damaged) > 0) {
    findings.push_back(
        {"damaged", fmt::format("Part of the file is damaged. That leaves {} of the threads' time unknown, "
                                "and the counts too low.",
                                share(Detail::damaged))});
  }
  if (summary.overall.in(Detail::gap) > summary.overall.lifetime / 100) {
    findings.push_back(
        {"gaps", fmt::format("The kernel did not report some switches or wake-ups. That leaves {} of the "
                             "threads' time unknown. timeline --states shows where.",
                             share(Detail::gap))});
  }
}

}  // namespace

Result<Findings> find_findings(const Summary& summary, const std::vector<LoopReport>& marked_loops,
                               const Revisit& revisit) {
  Findings findings;
  TRY(find_long_waits(summary, revisit, findings));
  TRY(find_misses(summary, marked_loops, revisit, findings));
  TRY(find_freeze(summary, marked_loops, revisit, findings));
  for (const auto find : {find_contention, find_throttling, find_io_wait, find_unknown_time})
    find(summary, findings);
  if (auto finding = find_disagreement(summary)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace schedwhy
