#include "workload/causes.hpp"

#include <netinet/in.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cmath>
#include <latch>
#include <mutex>

#include "workload/threads.hpp"

namespace workload {
namespace {

using Numbers = std::array<double, 2>;

std::jthread on_last_core(const char* name, std::function<void()> body) {
  return std::jthread([name, body = std::move(body)] {
    set_name(name);
    pin(allowed_cpus().back());
    body();
  });
}

void be_nice(int nice) {
  if (setpriority(PRIO_PROCESS, gettid(), nice) != 0) std::abort();
}

void be_real_time(int priority) {
  const sched_param parameters{priority};
  if (sched_setscheduler(0, SCHED_FIFO, &parameters) != 0) std::abort();
}

// SECONDS: a real-time thread on every core that never sleeps.
void real_time_hogs(std::array<double, 2> numbers) {
  be_real_time(60);
  std::vector<std::thread> hogs;
  for (const int cpu : allowed_cpus()) {
    hogs.emplace_back([&, cpu] {
      set_name("real-time-hog");
      pin(cpu);
      be_real_time(50);
      spin(numbers[0]);
    });
  }
  for (std::thread& hog : hogs) hog.join();
}

// `hog` has the core that the victim is tied to, and the other cores are idle.
void taken_core(Numbers /*numbers*/) {
  const std::jthread hog = on_last_core("hog", [] {
    nap(0.05);
    spin(0.4);
  });
  const std::jthread victim = on_last_core("victim", [] {
    be_nice(19);
    nap(0.08);
    work(0.02);
  });
}

// The victim waits for `middle`, which waits for `worker`.
void chain(Numbers /*numbers*/) {
  const Pipe first;
  const Pipe second;
  const std::jthread victim = on_last_core("victim", [&] { second.take(); });
  const std::jthread middle = on_last_core("middle", [&] {
    first.take();
    second.give();
  });
  const std::jthread worker = on_last_core("worker", [&] {
    nap(0.01);
    work(0.2);
    first.give();
    nap(0.05);
  });
}

// [1 for real-time priorities]: the victim needs a mutex whose `holder` is kept off its core by `hog`.
void inversion(Numbers numbers) {
  const bool real_time = numbers[0] != 0;
  std::mutex mutex;
  std::latch ready(3);
  std::latch held(1);
  const std::jthread victim([&] {
    set_name("victim");
    pin(allowed_cpus().front());
    if (real_time) be_real_time(30);
    ready.count_down();
    held.wait();
    const std::lock_guard lock(mutex);
  });
  const std::jthread hog = on_last_core("hog", [&] {
    if (real_time) be_real_time(20);
    ready.count_down();
    held.wait();
    spin(0.4);
  });
  const std::jthread holder = on_last_core("holder", [&] {
    real_time ? be_real_time(10) : be_nice(19);
    ready.arrive_and_wait();
    nap(0.02);
    const std::lock_guard lock(mutex);
    held.count_down();
    work(0.02);
  });
}

// Four threads named `crowd` for each core, and the victim.
void crowd(Numbers /*numbers*/) {
  std::vector<std::jthread> threads;
  const std::size_t count = 4 * allowed_cpus().size();
  std::latch ready(static_cast<std::ptrdiff_t>(count) + 1);
  for (std::size_t i = 0; i <= count; ++i) {
    threads.emplace_back([i, &ready] {
      set_name(i == 0 ? "victim" : "crowd");
      ready.arrive_and_wait();
      spin(i == 0 ? 0.3 : 0.5);
    });
  }
  threads.clear();
}

// SECONDS [1 for a real-time victim, beside a normal thread that wants the core too]
void greedy(Numbers numbers) {
  const std::jthread other = on_last_core("other", [&] { spin(numbers[1] != 0 ? numbers[0] : 0); });
  const std::jthread victim = on_last_core("victim", [&] {
    if (numbers[1] != 0) be_real_time(10);
    spin(numbers[0]);
  });
}

// So many timers end at one moment, on the core where the victim works.
void timer_storm(Numbers numbers) {
  const std::jthread victim = on_last_core("victim", [&] {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = std::max<rlim_t>(files.rlim_max, static_cast<rlim_t>(numbers[0]) + 100);
    if (setrlimit(RLIMIT_NOFILE, &files) != 0) std::abort();
    const double begun = now();
    std::vector<int> timers(static_cast<std::size_t>(numbers[0]));
    for (int& timer : timers) timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const double moment = now() + 3 * (now() - begun) + 0.05;
    const itimerspec when{{}, {static_cast<time_t>(moment), static_cast<long>(std::fmod(moment, 1) * 1e9)}};
    for (const int timer : timers) {
      if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, nullptr) != 0) std::abort();
    }
    spin(moment - now() + 0.05);
  });
}

// The timer that wakes the victim interrupts `bystander`.
void timer_wait(Numbers /*numbers*/) {
  const std::jthread bystander = on_last_core("bystander", [] {
    be_nice(19);
    nap(0.05);
    spin(0.3);
  });
  const std::jthread victim = on_last_core("victim", [] { nap(0.2); });
}

// A datagram comes late, over the loopback interface.
void network_wait(Numbers /*numbers*/) {
  const int socket = ::socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket, generic, size) != 0 || getsockname(socket, generic, &size) != 0) std::abort();
  const std::jthread victim = on_last_core("victim", [&] {
    char byte = 0;
    if (recv(socket, &byte, 1, 0) != 1) std::abort();
  });
  nap(0.2);
  if (sendto(socket, "x", 1, 0, generic, size) != 1) std::abort();
}

}  // namespace

Workloads cause_workloads() {
  return {{"taken-core", taken_core},
          {"chain", chain},
          {"inversion", inversion},
          {"crowd", crowd},
          {"greedy", greedy},
          {"timer-storm", timer_storm},
          {"timer-wait", timer_wait},
          {"network-wait", network_wait},
          {"real-time-hogs", real_time_hogs}};
}

}  // namespace workload
