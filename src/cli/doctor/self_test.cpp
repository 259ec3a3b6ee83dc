#include "cli/doctor/self_test.hpp"

#include "cli/doctor/known_workload.hpp"
#include "query/summary.hpp"
#include "record/recording.hpp"
#include "store/input.hpp"
#include "sys/machine.hpp"

namespace schedwhy::cli {
namespace {

using Truth = KnownWorkload::Truth;

Result<std::vector<Truth>> record_workload(const SourceKind& kind, int fd) {
  const KnownWorkload workload = TRY(KnownWorkload::fork());
  CaptureOptions options;
  options.pids = {static_cast<std::uint32_t>(workload.pid())};
  const auto recording = TRY(Recording::start(TRY(kind.open(options)), fd, "a temporary file", {}));
  workload.release();
  std::vector<Truth> truths;
  while (truths.empty()) {
    truths = TRY(workload.wait(Source::kPollPeriod));
    TRY(recording->poll());
  }
  TRY(recording->finish(monotonic_now()));
  return truths;
}

void compare(const SourceKind& kind, const SummaryRow& row, const Truth& truth, Nanos disturbed,
             std::vector<Comparison>& out) {
  constexpr std::int64_t kLastFew = 6;  // a thread goes on for a moment after it has read its counters
  const Totals& ours = *row.totals;
  const auto add = [&](std::string_view figure, std::int64_t value, std::optional<std::int64_t> kernel) {
    if (!kernel) return;
    Comparison& comparison =
        out.emplace_back(Comparison{kind.name, row.info->name, figure, value, *kernel, kLastFew});
    // Time that the trace admits to not knowing is no error of its own.
    if (comparison.is_time())
      comparison.tolerance = *kernel / 20 + 10 * kMillisecond + disturbed + ours.in(Detail::gap);
  };
  // The kernel divides the time after a wake-up differently, so only a hog's times compare.
  if (truth.hog) add("running_ns", ours.in(State::running), truth.counters.running_ns);
  if (truth.hog) add("queued_ns", ours.in(State::queued), truth.counters.queued_ns);
  if (truth.hog) add("involuntary", ours.involuntary, truth.counters.involuntary);
  if (!truth.hog) add("voluntary", ours.voluntary, truth.counters.voluntary);
  if (!truth.hog) add("migrations", ours.migrations, truth.counters.migrations);
}

}  // namespace

Result<std::vector<Comparison>> run_self_test(const SourceKind& kind) {
  Descriptor scratch = TRY(store::create_scratch_file());
  const Nanos disturbed_before = steal_and_interrupt_time();
  const std::vector<Truth> truths = TRY(record_workload(kind, scratch.get()));
  const Nanos disturbed = steal_and_interrupt_time() - disturbed_before;

  const store::TraceFile file = TRY(store::TraceFile::open(std::move(scratch), "The temporary trace"));
  const Summary summary = TRY(summarize(file, TRY(select(file.outline(), {}))));
  std::vector<Comparison> comparisons;
  for (const Truth& truth : truths) {
    const auto row =
        std::ranges::find(summary.threads, truth.tid, [](const SummaryRow& row) { return row.info->tid; });
    if (row == summary.threads.end()) return Error{"A thread of the workload is missing from the trace."};
    compare(kind, *row, truth, disturbed, comparisons);
  }
  if (comparisons.empty())
    return Error{"There is nothing to compare with: /proc does not show the kernel's counters."};
  return comparisons;
}

}  // namespace schedwhy::cli
