#include "query/findings/kernel_disagreement.hpp"

#include <cmath>

namespace schedwhy {
namespace {

using Figure = KernelDisagreement::Figure;

// How far a reading's stamp can be from the moment at which its counters were read.
constexpr Nanos kReadingBlur = 5 * kMillisecond;
// Besides what that explains, two counts may differ by this many and this share.
constexpr double kCountSlack = 8;
constexpr double kCountSlackShare = 0.02;
// Two running times may differ by a tenth.
constexpr Nanos kTimeSlackShare = 10;

KernelDisagreement disagreement_on(const SummaryRow& row, Figure figure, std::int64_t ours,
                                   std::int64_t kernels) {
  return {{.kind = "kernel_disagrees", .severity = Severity::note, .thread = row.id, .is_about_trace = true},
          figure,
          ours,
          kernels};
}

std::optional<KernelDisagreement> compare_counts(const Sight& sees, const SummaryRow& row,
                                                 const KernelCounters& kernel, const CounterLog::Span& span) {
  const double blurred_share =
      kCountSlackShare + 2.0 * kReadingBlur / static_cast<double>(span.last.time - span.first.time);
  const auto differ = [&](std::int64_t ours, std::int64_t kernels) {
    const auto seen = static_cast<double>(ours);
    const auto counted = static_cast<double>(kernels);
    return (span.last.stale ? counted - seen : std::abs(seen - counted)) >
           kCountSlack + blurred_share * std::max(seen, counted);
  };
  const std::int64_t switches = span.last.seen.switches - span.first.seen.switches;
  // A forged file can have counts whose sum overflows.
  std::int64_t counted = 0;
  if (kernel.voluntary && kernel.involuntary &&
      !__builtin_add_overflow(*kernel.voluntary, *kernel.involuntary, &counted) && differ(switches, counted))
    return disagreement_on(row, Figure::switches, switches, counted);
  // A source that sees only changes of core between runs is known to count fewer.
  const std::int64_t migrations = span.last.seen.migrations - span.first.seen.migrations;
  if (kernel.migrations && (sees.migrations || migrations > *kernel.migrations) &&
      differ(migrations, *kernel.migrations))
    return disagreement_on(row, Figure::migrations, migrations, *kernel.migrations);
  return std::nullopt;
}

std::optional<KernelDisagreement> compare_running(const TraceOutline& trace, const SummaryRow& row,
                                                  const KernelCounters& growth,
                                                  const CounterLog::Span& span) {
  if (!growth.running_ns) return std::nullopt;
  const Totals& totals = *row.totals;
  const Nanos ours = totals.in(State::running);
  const Nanos kernel = *growth.running_ns;
  // The thread may have run all through the time that only one of the two covers.
  const Nanos both_cover = trace.range.clip(span.first.time, span.last.time).length();
  const Nanos slack = ours / kTimeSlackShare + 4 * kReadingBlur;
  // The kernel can start a run's clock at the wake-up, while an idle core is still waking.
  const Nanos unseen = totals.in(State::unknown) + totals.in(State::queued)-totals.in(Detail::preempted);
  if (ours - kernel > slack + totals.lifetime - both_cover ||
      kernel - ours > slack + unseen + span.last.time - span.first.time - both_cover)
    return disagreement_on(row, Figure::running_time, ours, kernel);
  return std::nullopt;
}

}  // namespace

std::optional<KernelDisagreement> KernelDisagreement::find(const Summary& summary) {
  const TraceOutline& trace = *summary.trace;
  // Samples are the kernel's own figures, and a loss has a finding that explains it.
  if (!trace.info.sees.switches || trace.counts.lost_events > 0 || !trace.damaged.empty())
    return std::nullopt;
  std::optional<KernelDisagreement> first;
  for (const SummaryRow& row : summary.threads) {
    const std::optional<CounterLog::Span> span = summary.tally->kernel_counters().span_of(row.id);
    if (!span || row.totals->in(Detail::hidden) > 0) continue;
    const KernelCounters growth = kernel_growth(summary, row);
    std::optional<KernelDisagreement> found = compare_counts(trace.info.sees, row, growth, *span);
    if (!found) found = compare_running(trace, row, growth, *span);
    if (found && first) ++first->more_threads;
    if (!first) first = found;
  }
  return first;
}

}  // namespace schedwhy
