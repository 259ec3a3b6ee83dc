#include "query/doctor/self_test.hpp"

#include <algorithm>

#include "query/summary.hpp"

namespace schedwhy {
namespace {

// A thread switches a few more times after it has read its counters.
constexpr std::int64_t kSelfTestCountTolerance = 6;
// A time may be off by a twentieth, and by one scheduler tick, since the kernel updates its totals at ticks.
constexpr Nanos kSelfTestTimeDivisor = 20;
constexpr Nanos kSelfTestTick = 10 * kMillisecond;

void add_counter_checks(std::string_view source, const SummaryRow& row, const WorkloadThread& thread,
                        Nanos disturbed, std::vector<CounterCheck>& checks) {
  using Counter = CounterCheck::Counter;
  const Totals& ours = *row.totals;
  const auto add = [&](Counter counter, std::int64_t value, std::optional<std::int64_t> kernel) {
    if (!kernel) return;
    CounterCheck& check = checks.emplace_back(
        CounterCheck{source, row.info->name, counter, value, *kernel, kSelfTestCountTolerance});
    // Time that the trace itself calls unknown is not held against it.
    if (check.is_time())
      check.tolerance = *kernel / kSelfTestTimeDivisor + kSelfTestTick + disturbed + ours.in(Detail::gap);
  };
  // The kernel divides the time after a wake-up differently, so only the times of a hog can be compared.
  if (thread.hog) {
    add(Counter::running, ours.in(State::running), thread.counters.running_ns);
    add(Counter::queued, ours.in(State::queued), thread.counters.queued_ns);
    add(Counter::involuntary, ours.involuntary, thread.counters.involuntary);
  } else {
    add(Counter::voluntary, ours.voluntary, thread.counters.voluntary);
    add(Counter::migrations, ours.migrations, thread.counters.migrations);
  }
}

}  // namespace

bool SelfTest::passed() const {
  return failures.empty() && !checks.empty() && std::ranges::all_of(checks, &CounterCheck::agrees);
}

Result<std::vector<CounterCheck>> compare_with_kernel(const store::TraceFile& file, std::string_view source,
                                                      std::span<const WorkloadThread> threads,
                                                      Nanos disturbed) {
  const Selection targets = TRY(select(file.outline(), {}));
  const Summary summary = TRY(summarize(file, targets));
  std::vector<CounterCheck> checks;
  for (const WorkloadThread& thread : threads) {
    const auto row =
        std::ranges::find(summary.threads, thread.tid, [](const SummaryRow& one) { return one.info->tid; });
    if (row == summary.threads.end()) return Error{"A thread of the workload is missing from the trace."};
    add_counter_checks(source, *row, thread, disturbed, checks);
  }
  if (checks.empty())
    return Error{"There is nothing to compare with: /proc does not show the kernel's counters."};
  return checks;
}

}  // namespace schedwhy
