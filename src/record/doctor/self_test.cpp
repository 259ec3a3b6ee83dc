#include "record/doctor/self_test.hpp"

#include "capture/sources.hpp"
#include "record/doctor/known_workload.hpp"
#include "record/saving/recording.hpp"
#include "store/input.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

Result<std::vector<WorkloadThread>> record_workload(const SourceKind& kind, int fd) {
  const KnownWorkload workload = TRY(KnownWorkload::fork());
  CaptureOptions options;
  options.pids = {static_cast<std::uint32_t>(workload.pid())};
  const auto recording = TRY(Recording::start(TRY(kind.open(options)), fd, "a temporary file"));
  workload.release();
  std::vector<WorkloadThread> threads;
  while (threads.empty()) {
    threads = TRY(workload.wait(Source::kPollPeriod));
    TRY(recording->poll());
  }
  TRY(recording->finish(monotonic_now()));
  return threads;
}

Result<std::vector<CounterCheck>> test_source(const SourceKind& kind) {
  Descriptor scratch = TRY(store::create_scratch_file());
  const Nanos disturbed_before = steal_and_interrupt_time();
  const std::vector<WorkloadThread> threads = TRY(record_workload(kind, scratch.get()));
  const Nanos disturbed = steal_and_interrupt_time() - disturbed_before;
  const store::TraceFile file = TRY(store::TraceFile::open(std::move(scratch), "The temporary trace"));
  return compare_with_kernel(file, kind.name, threads, disturbed);
}

}  // namespace

SelfTest run_self_test(const Checkup& machine,
                       const std::function<void(std::string_view source)>& on_source) {
  SelfTest test;
  for (const SourceKind& kind : source_kinds()) {
    const auto check = std::ranges::find(machine.sources, kind.name, &SourceCheck::name);
    if (check == machine.sources.end() || check->refusal) continue;
    on_source(kind.name);
    if (const auto checks = test_source(kind)) {
      test.checks.insert(test.checks.end(), checks->begin(), checks->end());
    } else {
      test.failures.push_back({kind.name, checks.error()});
    }
  }
  return test;
}

}  // namespace schedwhy
