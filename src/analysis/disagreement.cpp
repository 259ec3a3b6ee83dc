#include "analysis/disagreement.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/culprits.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

// How far a reading's stamp can be from the moment at which its counters were read.
constexpr Nanos kReadingBlur = 5 * kMillisecond;

std::string compare_counts(const Sight& sees, const SummaryRow& row, const CounterLog::Span& span) {
  const double blurred_share =
      0.02 + 2.0 * kReadingBlur / static_cast<double>(span.last.time - span.first.time);
  const auto differ = [&](std::int64_t ours, double kernel) {
    const auto seen = static_cast<double>(ours);
    return (span.last.stale ? kernel - seen : std::abs(seen - kernel)) >
           8 + blurred_share * std::max(seen, kernel);
  };
  const KernelCounters& kernel = row.kernel;
  const std::int64_t switches = span.last.seen.switches - span.first.seen.switches;
  if (kernel.voluntary && kernel.involuntary) {
    const double counted = static_cast<double>(*kernel.voluntary) + static_cast<double>(*kernel.involuntary);
    if (differ(switches, counted)) {
      return fmt::format("it shows {}, and the kernel counted {:.0f}. Trust the kernel's count.",
                         format_quantity(switches, "switch", "switches"), counted);
    }
  }
  // A source that sees only changes of core between runs is known to count fewer.
  const std::int64_t migrations = span.last.seen.migrations - span.first.seen.migrations;
  if (kernel.migrations && (sees.migrations || migrations > *kernel.migrations) &&
      differ(migrations, static_cast<double>(*kernel.migrations))) {
    return fmt::format("it shows {}, and the kernel counted {}. Trust the kernel's count.",
                       format_quantity(migrations, "migration"), *kernel.migrations);
  }
  return {};
}

std::string compare_running(const TraceOutline& trace, const SummaryRow& row, const CounterLog::Span& span) {
  if (!row.kernel.running_ns) return {};
  const Totals& totals = *row.totals;
  const Nanos ours = totals.in(State::running);
  const Nanos kernel = *row.kernel.running_ns;
  // The thread may have run all through the time that only one of the two covers.
  const Nanos both_cover = trace.range.clip(span.first.time, span.last.time).length();
  const Nanos slack = ours / 10 + 4 * kReadingBlur;
  const std::string figures = fmt::format("it shows {} on a core, and the kernel counted {}.",
                                          format_duration(ours), format_duration(kernel));
  if (ours - kernel > slack + totals.lifetime - both_cover) {
    return figures + " The kernel can leave out time that a hypervisor or interrupts took.";
  }
  // The kernel can start a run's clock at the wake-up, while an idle core is still waking.
  const Nanos unseen = totals.in(State::unknown) + totals.in(State::queued)-totals.in(Detail::preempted);
  if (kernel - ours > slack + unseen + span.last.time - span.first.time - both_cover)
    return figures + " Trust the kernel's time.";
  return {};
}

}  // namespace

std::optional<Finding> find_disagreement(const Summary& summary) {
  const TraceOutline& trace = *summary.trace;
  // Samples are the kernel's own figures, and a loss has a finding that explains it.
  if (!trace.info.sees.switches || trace.counts.lost_events > 0 || !trace.damaged.empty())
    return std::nullopt;
  std::optional<Finding> finding;
  std::int64_t others = 0;
  for (const SummaryRow& row : summary.threads) {
    const CounterLog::Span* span = summary.tally->kernel_counters().span_of(row.id);
    if (span == nullptr || row.totals->in(Detail::hidden) > 0) continue;
    std::string how = compare_counts(trace.info.sees, row, *span);
    if (how.empty()) how = compare_running(trace, row, *span);
    if (how.empty()) continue;
    if (finding) {
      ++others;
    } else {
      finding = {"kernel_disagrees",
                 fmt::format("The trace and the kernel disagree on {}: {}", mention(*row.info), how), row.id};
    }
  }
  if (others > 0)
    finding->text += fmt::format(" They also disagree on {}.", format_quantity(others, "more thread"));
  return finding;
}

}  // namespace schedwhy
