#include "query/findings/contention.hpp"

#include "analysis/stalls/reserved_cores.hpp"
#include "query/findings/strangers.hpp"

namespace schedwhy {
namespace {

// The threads must have been queued for this long, a tenth of their running time and a twentieth of the
// window.
constexpr Nanos kLeastQueued = 5 * kMillisecond;
constexpr Nanos kShareOfRunning = 10;
constexpr Nanos kShareOfWindow = 20;
// One thread is named if the others had no more than a twentieth of the waiting.
constexpr Nanos kShareOfOthers = 20;
// Up to three holders are named, if each had a fiftieth of the time.
constexpr std::size_t kMostHolders = 3;
constexpr Nanos kShareOfHolder = 50;
// The cores are too few only if they were idle for under a tenth of the time.
constexpr Nanos kShareOfSpareTime = 10;
// A trace keeps a thread's last affinity. That counts if the thread ran outside it for under a tenth.
constexpr Nanos kShareOutsideAffinity = 10;
// The holders' times include waits that are no contention. They are shown if those are under a quarter.
constexpr Nanos kShareOfOtherWaits = 4;

// A source without wake-ups sees only the waits after a preemption. The kernel's total has the rest.
Nanos queued_time(const Summary& summary, const SummaryRow& row) {
  const Totals& totals = *row.totals;
  const Nanos seen = totals.in(State::queued)-totals.in(Detail::throttled)-totals.yielded;
  if (summary.trace->info.sees.wakeups) return seen;
  const Nanos off_core = totals.lifetime - totals.in(State::running);
  return std::max(seen,
                  std::min(kernel_growth(summary, row).queued_ns.value_or(0), off_core) - totals.yielded);
}

Nanos queued_time(const Summary& summary) {
  Nanos queued = 0;
  for (const SummaryRow& row : summary.threads) queued += queued_time(summary, row);
  return queued;
}

bool is_contended(const Summary& summary, Nanos queued) {
  return queued >= kLeastQueued && queued >= summary.overall.in(State::running) / kShareOfRunning &&
         queued >= summary.selection.window.length() / kShareOfWindow;
}

Nanos throttled_or_yielded(const Summary& summary) {
  return summary.overall.in(Detail::throttled) + summary.overall.yielded;
}

std::vector<ThreadGroup> holders_by_program(const Summary& summary, ProgramSorter& programs) {
  std::vector<Culprit> threads;
  for (ThreadId id = 0; id < summary.trace->threads.size(); ++id) {
    if (const Nanos time = summary.tally->waited_behind(id); time > 0) threads.push_back({id, 1, time});
  }
  return programs.group(std::move(threads));
}

// A client that starts a process for each request is a peer only as a whole.
bool is_strange_program(const Summary& summary, ProgramSorter& programs, const ThreadGroup& holder,
                        ThreadId victim) {
  const std::vector<ThreadInfo>& threads = summary.trace->threads;
  if (!is_thread(holder.chief) || threads[holder.chief].target ||
      summary.selection.has_thread(holder.chief) || !is_stranger(summary, holder.chief, victim))
    return false;
  const ProgramSorter::Key program = programs.key_of(holder.chief);
  std::int64_t exchanges = 0;
  for (ThreadId id = kFirstThread; id < threads.size(); ++id) {
    const std::int64_t count = summary.tally->exchanges_with_selected(id);
    if (count > 0 && programs.key_of(id) == program) exchanges += count;
  }
  return exchanges < kFewestExchanges;
}

// Returns the busiest thread of the chief stranger, and the least time that all strangers can have cost.
Culprit find_strangers(const Summary& summary, ProgramSorter& programs, std::span<const ThreadGroup> holders,
                       const Contention& found) {
  Culprit strangers{.time = -throttled_or_yielded(summary)};
  for (const ThreadGroup& holder : holders) {
    if (holder.time < found.all_holders / kShareOfHolder) break;
    if (!is_strange_program(summary, programs, holder, *found.thread)) continue;
    if (strangers.threads == 0) strangers.chief = holder.chief;
    strangers.threads += holder.threads;
    strangers.time += holder.time;
  }
  return strangers;
}

bool kept_to_affinity(const SummaryRow& row) {
  Nanos outside = 0;
  for (const SmallSums::Item& core : row.totals->running_by_core.items())
    outside += row.info->affinity.contains(static_cast<CpuId>(core.key)) ? 0 : core.sum;
  return !row.info->affinity.empty() && outside <= row.totals->in(State::running) / kShareOutsideAffinity;
}

struct WaitsBesideIdleCores {
  Nanos queued = 0;
  Nanos avoidable = 0;  // An idle core could have served only one thread at a time.
};

// Returns the least time for which threads were queued behind others while a core that their affinity rules
// out was idle. Totals do not say when each was, so a wait counts only as far as it exceeds that core's busy
// time.
WaitsBesideIdleCores find_waits_beside_idle_cores(const Summary& summary, Contention& found) {
  const CpuSet reserved = reserved_cores(*summary.trace);
  CpuSet wasted;
  Nanos lost = 0;
  for (const SummaryRow& row : summary.threads) {
    if (!kept_to_affinity(row)) continue;
    const Nanos queued = queued_time(summary, row);
    Nanos most = 0;
    for (const CoreRow& core : summary.cores) {
      const Nanos both = queued - (found.window - core.time.idle);
      if (both <= 0 || row.info->affinity.contains(core.cpu) || reserved.contains(core.cpu)) continue;
      most = std::max(most, both);
      wasted.add(core.cpu);
      if (row.id == found.thread) found.ruled_out.add(core.cpu);
    }
    lost += most;
  }
  Nanos spare = 0;
  for (const CoreRow& core : summary.cores) spare += wasted.contains(core.cpu) ? core.time.idle : 0;
  lost -= summary.tally->waited_behind(kIdle);
  return {lost, std::min(lost, spare)};
}

bool are_cores_busy(const Summary& summary) {
  const CpuSet reserved = reserved_cores(*summary.trace);
  Nanos busy = 0;
  Nanos rest = 0;
  for (const CoreRow& core : summary.cores) {
    if (reserved.contains(core.cpu)) continue;
    busy += core.time.busy;
    rest += core.time.idle + core.time.unknown;
  }
  return kShareOfSpareTime * rest < busy + rest;
}

void find_reason(const Summary& summary, Nanos queued, Contention& found) {
  using enum Contention::Reason;
  ProgramSorter programs(*summary.trace, *found.thread);
  const std::vector<ThreadGroup> holders = holders_by_program(summary, programs);
  for (const ThreadGroup& holder : holders) found.all_holders += holder.time;
  if (!holders.empty() && is_thread(holders.front().chief)) found.by = holders.front().chief;

  const auto is_problem = [&](Nanos waited, Nanos cost) {
    return 2 * waited > queued && is_contended(summary, cost);
  };
  if (const Culprit strangers = find_strangers(summary, programs, holders, found);
      is_problem(strangers.time, strangers.time)) {
    found.reason = stranger;
    found.by = strangers.chief;
    found.cost = strangers.time;
  } else if (const auto waits = find_waits_beside_idle_cores(summary, found);
             is_problem(waits.queued, waits.avoidable)) {
    found.reason = affinity;
    found.cost = waits.avoidable;
  } else if (are_cores_busy(summary)) {
    found.reason = busy_cores;
  }
  if (found.reason == stranger || found.reason == affinity) found.severity = Severity::problem;

  if (found.reason != stranger && throttled_or_yielded(summary) > found.all_holders / kShareOfOtherWaits)
    return;
  for (const ThreadGroup& holder : std::span(holders).first(std::min(holders.size(), kMostHolders))) {
    if (found.holders.empty() || holder.time >= found.all_holders / kShareOfHolder)
      found.holders.push_back(holder);
  }
}

}  // namespace

std::optional<Contention> Contention::find(const Summary& summary) {
  const Nanos queued = queued_time(summary);
  if (!is_contended(summary, queued)) return std::nullopt;
  Contention found{{.kind = "contention", .severity = Severity::note, .cost = queued},
                   queued,
                   summary.overall.in(State::running),
                   summary.selection.window.length()};
  // When one stall is most of it, that stall's own finding has said it all.
  for (const LongIntervals::Longest& longest : summary.tally->long_intervals().threads()) {
    if (longest.queued.length() > found.queued / 2) return std::nullopt;
  }

  found.victims =
      victims_by(summary, [&summary](const SummaryRow& row) { return queued_time(summary, row); });
  found.thread = found.victims.front().thread;
  if (const Victim& worst = found.victims.front();
      worst.duration >= found.queued - found.queued / kShareOfOthers) {
    found.one_thread = true;
    found.queued = worst.duration;
    found.lifetime = summary.tally->totals_of(worst.thread)->lifetime;
  }
  if (summary.trace->info.sees.other_threads) find_reason(summary, queued, found);
  return found;
}

}  // namespace schedwhy
