// Programs whose scheduling is known, for the live tests and the benchmarks: workload NAME [NUMBER...]
// With "without-main" before the name, it runs in another thread, once the main thread has exited.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <map>

#include "workload/causes.hpp"
#include "workload/hangs.hpp"
#include "workload/marks.hpp"
#include "workload/pipeline.hpp"
#include "workload/stalls.hpp"
#include "workload/threads.hpp"

namespace workload {
namespace {

using Numbers = std::array<double, 2>;

void announce(const std::string& line) { dprintf(STDOUT_FILENO, "%s\n", line.c_str()); }

// SECONDS: two threads that never sleep, on the last core.
void hogs(Numbers numbers) {
  pin(allowed_cpus().back());
  std::thread first = measured("hog-a", [&] { spin(numbers[0]); });
  measured("hog-b", [&] { spin(numbers[0]); }).join();
  first.join();
}

// COUNT [SECONDS]: a thread that changes core exactly so often, and works so long on each.
void hop(Numbers numbers) {
  pin(allowed_cpus().at(0));
  measured("hopper", [&] {
    for (int i = 1; i <= static_cast<int>(numbers[0]); ++i) {
      spin(numbers[1] > 0 ? numbers[1] : 0.002);
      pin(allowed_cpus().at(i % 2));
    }
  }).join();
}

constexpr long kLap = 1000;

// ROUNDS [1 for a core each]: two threads that pass a byte back and forth. Returns when each lap began.
std::vector<double> play_ping_pong(Numbers numbers) {
  std::vector<double> laps;
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) std::abort();
  const auto rounds = static_cast<long>(numbers[0]);
  pin(allowed_cpus().back());
  std::thread pong = measured("pong", [&] {
    if (numbers[1] != 0) pin(allowed_cpus().front());
    char byte = 0;
    for (long i = 0; i < rounds; ++i) {
      if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1) std::abort();
    }
  });
  measured("ping", [&] {
    char byte = 0;
    for (long i = 0; i < rounds; ++i) {
      if (i % kLap == 0) laps.push_back(now());
      if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) std::abort();
    }
  }).join();
  pong.join();
  return laps;
}

void ping_pong(Numbers numbers) { play_ping_pong(numbers); }

// ROUNDS: the same on one core, then a line with the nanoseconds that a round took in each lap.
void timed_ping_pong(Numbers numbers) {
  const std::vector<double> laps = play_ping_pong({numbers[0], 0});
  std::string line;
  for (std::size_t i = 1; i < laps.size(); ++i)
    line += std::to_string((laps[i] - laps[i - 1]) * 1e9 / kLap) + " ";
  announce(line);
}

// LAPS: short laps of the same, each followed by as many rounds through a pipe to the thread itself. Those
// have no switch, so they show the machine's speed at that moment. Prints the nanoseconds of both rounds for
// each lap.
void paired_ping_pong(Numbers numbers) {
  constexpr int kRounds = 100;
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  std::array<int, 2> own{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0 || pipe(own.data()) != 0) std::abort();
  pin(allowed_cpus().back());
  std::thread pong([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
  });
  const auto lap = [](int to, int from) {
    char byte = 0;
    const double start = now();
    for (int i = 0; i < kRounds; ++i) {
      if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1) std::abort();
    }
    return std::to_string((now() - start) * 1e9 / kRounds) + " ";
  };
  std::string line;
  for (int i = 0; i < static_cast<int>(numbers[0]); ++i) {
    line += lap(there[1], back[0]);
    line += lap(own[1], own[0]);
  }
  close(there[1]);
  pong.join();
  announce(line);
}

// COUNT: threads that live for 50 µs each, one after the other.
void short_lived(Numbers numbers) {
  for (int i = 0; i < static_cast<int>(numbers[0]); ++i) {
    std::thread([i] {
      set_name("short-" + std::to_string(i));
      spin(50e-6);
    }).join();
  }
}

// SECONDS: for that long, threads that work for a millisecond each, one after the other. Prints a line once
// twenty have ended.
void relay(Numbers numbers) {
  int count = 0;
  for (const double end = now() + numbers[0]; now() < end;) {
    std::thread(work, 0.001).join();
    if (++count == 20) announce("ready");
  }
}

// SECONDS: a hog on the last core and a thread that sleeps throughout. Prints the core once both are settled.
void steady(Numbers numbers) {
  std::latch settled(2);
  std::thread sleeper([&] {
    set_name("sleeper");
    settled.count_down();
    nap(numbers[0]);
  });
  std::thread hog([&] {
    set_name("hog");
    pin(allowed_cpus().back());
    settled.count_down();
    spin(numbers[0]);
  });
  settled.wait();
  nap(0.05);
  announce(std::to_string(allowed_cpus().back()));
  hog.join();
  sleeper.join();
}

// COUNT SECONDS: threads that wake on a timer every 10 ms. Prints a line once all have started.
void tickers(Numbers numbers) {
  std::vector<std::thread> threads(static_cast<std::size_t>(numbers[0]));
  for (std::thread& thread : threads) {
    thread = std::thread([end = now() + numbers[1]] {
      set_name("ticker");
      while (now() < end) nap(0.01);
    });
  }
  announce("ready");
  for (std::thread& thread : threads) thread.join();
}

// A thread other than the leader calls exec, which gives it the leader's tid.
void exec_from_thread(Numbers /*numbers*/) {
  set_name("old-leader");
  std::thread([] {
    set_name("caller");
    announce(std::to_string(gettid()));
    spin(0.05);
    execl("/proc/self/exe", "workload", "after-exec", nullptr);
  }).join();
}

void after_exec(Numbers /*numbers*/) {
  set_name("after-exec");
  nap(0.01);
  spin(0.05);
}

// COUNT: writes that wait for the disk, in the current folder.
void disk(Numbers numbers) {
  measured("writer", [&] {
    const int file = open("disk-load", O_WRONLY | O_CREAT | O_DSYNC, 0600);
    const std::string block(4096, 'x');
    for (int i = 0; i < static_cast<int>(numbers[0]); ++i) {
      if (write(file, block.data(), block.size()) < 0) std::abort();
    }
  }).join();
}

// PROCESSES THREADS: so many children with so many threads each, all asleep until we end. With no children,
// the threads are our own. Prints a line once all are there.
void sleepers(Numbers numbers) {
  const Pipe ready;
  const auto settle = [&] {
    for (int i = 1; i < static_cast<int>(numbers[1]); ++i) std::thread(pause).detach();
  };
  for (int i = 0; i < static_cast<int>(numbers[0]); ++i) {
    if (fork() == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      settle();
      ready.give();
      pause();
      _exit(0);
    }
    ready.take();
  }
  if (numbers[0] == 0) settle();
  announce("ready");
  pause();
}

void hostile_names(Numbers /*numbers*/) {
  for (const char* name : {"a b) R (c", "line\nbreak", "\033[31mred", "\xff\xc3(", "=1+2,\"x\""}) {
    std::thread([name] {
      set_name(name);
      spin(0.005);
    }).join();
  }
}

}  // namespace
}  // namespace workload

int main(int argc, char** argv) {
  using namespace workload;
  std::map<std::string, void (*)(Numbers)> workloads{
      {"hogs", hogs},
      {"hop", hop},
      {"ping-pong", ping_pong},
      {"timed-ping-pong", timed_ping_pong},
      {"paired-ping-pong", paired_ping_pong},
      {"short-lived", short_lived},
      {"relay", relay},
      {"steady", steady},
      {"tickers", tickers},
      {"exec-from-thread", exec_from_thread},
      {"after-exec", after_exec},
      {"disk", disk},
      {"sleepers", sleepers},
      {"one-stall", [](Numbers numbers) { one_stall(numbers[0], numbers[1]); }},
      {"starve", [](Numbers numbers) { starve(numbers[0], numbers[1] != 0); }},
      {"service-lock", [](Numbers numbers) { freezing_service(numbers[0], numbers[1], true); }},
      {"service-compute", [](Numbers numbers) { freezing_service(numbers[0], numbers[1], false); }},
      {"churn", [](Numbers numbers) { churn(numbers[0], numbers[1]); }},
      {"hostile-names", hostile_names},
  };
  workloads.merge(cause_workloads());
  workloads.merge(hanging_workloads());
  workloads.merge(remedy_workloads());
  workloads.merge(pipeline_workloads());
  workloads.merge(loop_workloads());
  workloads.merge(marking_workloads());
  workloads.merge(paging_workloads());
  workloads.merge(mismarking_workloads());
  const bool without_main = argc > 1 && argv[1] == std::string("without-main");
  if (without_main) {
    --argc;
    ++argv;
  }
  const auto chosen = workloads.find(argc > 1 ? argv[1] : "");
  if (chosen == workloads.end()) {
    std::fputs("Usage: workload NAME [NUMBER...]; tests/workload/main.cpp lists the names.\n", stderr);
    return 2;
  }
  allowed_cpus();
  const Numbers numbers{argc > 2 ? std::strtod(argv[2], nullptr) : 0,
                        argc > 3 ? std::strtod(argv[3], nullptr) : 0};
  if (without_main) {
    std::thread([main_thread = pthread_self(), run = chosen->second, numbers] {
      pthread_join(main_thread, nullptr);
      run(numbers);
    }).detach();
    pthread_exit(nullptr);
  }
  chosen->second(numbers);
}
