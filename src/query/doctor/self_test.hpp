#pragma once

#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "store/reader.hpp"

namespace schedwhy {

// What one thread of the self-test's workload read of its own kernel counters, once its work was done.
struct WorkloadThread {
  std::uint32_t tid = 0;
  bool hog = false;  // it competed for one core; otherwise it moved between two
  KernelCounters counters;
};

// One figure of one thread, by a source and by the kernel.
struct CounterCheck {
  enum class Counter : std::uint8_t { running, queued, voluntary, involuntary, migrations };

  bool is_time() const { return counter == Counter::running || counter == Counter::queued; }
  bool agrees() const { return std::abs(ours - kernel) <= tolerance; }

  std::string_view source;
  std::string thread;
  Counter counter = Counter::running;
  std::int64_t ours = 0;
  std::int64_t kernel = 0;
  std::int64_t tolerance = 0;
};

struct SelfTest {
  struct Failure {
    std::string_view source;
    Error error;
  };

  bool passed() const;

  std::vector<CounterCheck> checks;
  std::vector<Failure> failures;  // of the sources that could not be tested
};

// Compares the totals of a trace of the workload with the kernel's counters. `disturbed` is the time that
// interrupts and a hypervisor took meanwhile, which the kernel may not count as running time.
Result<std::vector<CounterCheck>> compare_with_kernel(const store::TraceFile& file, std::string_view source,
                                                      std::span<const WorkloadThread> threads,
                                                      Nanos disturbed);

}  // namespace schedwhy
