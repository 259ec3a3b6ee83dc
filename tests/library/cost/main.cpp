// What the library costs its host, for tools/bench. Each measurement prints a row of tab-separated cells.
#include <sched.h>
#include <schedwhy/schedwhy.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <thread>

namespace {

thread_local long allocations = 0;

}  // namespace

// operator new ends up here too.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

namespace {

using schedwhy::Clock;

template <class Step>
double nanoseconds_for_each(long steps, Step step) {
  const auto start = Clock::now();
  for (long i = 0; i < steps; ++i) step();
  return static_cast<double>((Clock::now() - start).count()) / static_cast<double>(steps);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

template <class Step>
void time_bracket(const char* name, int rounds, Step step) {
  std::vector<double> times(rounds);
  const long before = allocations;
  for (double& time : times) time = nanoseconds_for_each(20'000, step);
  const long allocated = allocations - before;
  std::printf("%s\t%.0f ns\t%ld\n", name, median(times), allocated);
}

void brackets(int rounds) {
  for (const std::string source : {"perf", "proc"}) {
    schedwhy::Thread self({.source = source});
    time_bracket(source == "perf" ? "a frame" : "a frame, from totals", rounds, [&self] {
      self.begin_frame();
      self.end_frame();
    });
  }
  time_bracket("two getrusage calls", rounds, [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    getrusage(RUSAGE_THREAD, &usage);
  });
}

// The kernel writes the records, so that part of the cost is in the thread's switches.
void switches(int rounds) {
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof one_core, &one_core);
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) throw std::runtime_error("no pipes");
  std::thread echo([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
  });
  const auto round_trip = [&] {
    if (char byte = 0; write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) std::abort();
  };
  std::vector<double> plain;
  std::vector<double> added;
  for (int round = 0; round < rounds; ++round) {
    plain.push_back(nanoseconds_for_each(10'000, round_trip));
    const schedwhy::Thread self({.source = "perf"});
    added.push_back(nanoseconds_for_each(10'000, round_trip) - plain.back());
  }
  close(there[1]);
  echo.join();
  std::printf("%.0f ns\t%.0f ns\n", median(plain), median(added));
}

template <class Step>
void watch_memory(const char* name, long steps, Step step) {
  std::printf("%s", name);
  for (long done = 1; done <= steps; ++done) {
    step(done);
    if (done != steps / 10 && done != steps / 2 && done != steps) continue;
    long pages = 0;
    long mapped = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages >> mapped;
    std::printf("\t%ld KiB", (pages - mapped) * (sysconf(_SC_PAGESIZE) / 1024));
  }
  std::puts("");
}

void memory() {
  schedwhy::Thread self;
  const auto frame = [&self](long number) {
    self.begin_frame();
    if (number % 10 == 0) usleep(1);
    self.end_frame();
  };
  watch_memory("a million frames", 1'000'000, frame);
  {
    const schedwhy::History history({.span = std::chrono::milliseconds(200)});
    watch_memory("the same, with a history of 200 ms", 1'000'000, frame);
  }
  const schedwhy::Sampler sampler;
  watch_memory("a sampler that is never read, over 100,000 threads", 100'000,
               [](long) { std::thread([] { usleep(100); }).join(); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  const int rounds = argc > 2 ? std::max(std::atoi(argv[2]), 1) : 1;
  if (what == "brackets") brackets(rounds);
  if (what == "switches") switches(rounds);
  if (what == "memory") memory();
}
