#include "workload/threads.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <fstream>

namespace workload {
namespace {

long long count_migrations() {
  std::ifstream sched("/proc/thread-self/sched");
  for (std::string line; std::getline(sched, line);) {
    if (line.starts_with("se.nr_migrations ")) return std::stoll(line.substr(line.find(':') + 1));
  }
  return -1;
}

void print_counters(const std::string& name) {
  long long ignored = 0;
  long long queued = -1;
  std::ifstream("/proc/thread-self/schedstat") >> ignored >> queued;
  const long long migrations = count_migrations();
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  dprintf(STDOUT_FILENO,
          "{\"name\": \"%s\", \"tid\": %d, \"running_ns\": %lld, \"queued_ns\": %lld, \"voluntary\": %ld, "
          "\"involuntary\": %ld, \"migrations\": %lld}\n",
          name.c_str(), gettid(), cpu.tv_sec * 1'000'000'000LL + cpu.tv_nsec, queued, usage.ru_nvcsw,
          usage.ru_nivcsw, migrations);
}

}  // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void spin(double seconds) {
  for (const double end = now() + seconds; now() < end;) {
  }
}

void work(double seconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  for (const double end = used() + seconds; used() < end;) spin(10e-6);
}

Pipe::Pipe() {
  if (pipe(ends_.data()) != 0) std::abort();
}

void Pipe::give(char byte) const {
  if (write(ends_[1], &byte, 1) != 1) std::abort();
}

char Pipe::take() const {
  char byte = 0;
  if (read(ends_[0], &byte, 1) != 1) std::abort();
  return byte;
}

void nap(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void set_name(const std::string& name) { prctl(PR_SET_NAME, name.c_str()); }

const std::vector<int>& allowed_cpus() {
  static const std::vector<int> cpus = [] {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    std::vector<int> list;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &set)) list.push_back(cpu);
    }
    return list;
  }();
  return cpus;
}

void pin(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

std::thread measured(std::string name, std::function<void()> work) {
  return std::thread([name = std::move(name), work = std::move(work)] {
    set_name(name);
    work();
    print_counters(name);
  });
}

}  // namespace workload
