#include "support/machine.hpp"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <fstream>

#include "base/descriptor.hpp"

namespace schedwhy::test {
namespace {

Descriptor open_own_event(perf_event_attr attr) {
  attr.size = sizeof attr;
  attr.exclude_kernel = 1;
  return Descriptor(static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

volatile int last_call = 0;
[[gnu::noinline]] void watched_function(int call) { last_call = call; }

bool breakpoint_counts_calls() {
  perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT};
  attr.bp_type = HW_BREAKPOINT_X;
  attr.bp_addr = reinterpret_cast<std::uintptr_t>(&watched_function);
#if defined(__aarch64__) || defined(__arm__)
  // The address of a Thumb function has its lowest bit set.
  attr.bp_len = attr.bp_addr % 2 == 1 ? HW_BREAKPOINT_LEN_2 : HW_BREAKPOINT_LEN_4;
  attr.bp_addr -= attr.bp_addr % 2;
#else
  attr.bp_len = sizeof(long);
#endif
  const Descriptor event = open_own_event(attr);
  constexpr int kCalls = 3;
  for (int call = 0; call < kCalls; ++call) watched_function(call);
  std::int64_t hits = 0;
  return read(event.get(), &hits, sizeof hits) > 0 && hits == kCalls;
}

// A clock that advances only while this thread neither runs nor waits for a core.
std::chrono::nanoseconds time_asleep() {
  std::int64_t running = 0;
  std::int64_t queued = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> queued;
  // The running time in that file is only as fresh as the last tick.
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  return std::chrono::steady_clock::now().time_since_epoch() - std::chrono::seconds(cpu.tv_sec) -
         std::chrono::nanoseconds(cpu.tv_nsec + queued);
}

}  // namespace

int allowed_core_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

bool has_cpu_cgroup_mount() {
  std::ifstream mounts("/proc/self/mounts");
  for (std::string source, folder, type, options;
       mounts >> source >> folder >> type && std::getline(mounts, options);) {
    if (type == "cgroup2" || (type == "cgroup" && access((folder + "/cpu.shares").c_str(), F_OK) == 0))
      return true;
  }
  return false;
}

bool perf_events_work() {
  return open_own_event({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}).get() >= 0;
}

bool has_cycle_counter() {
  return open_own_event({.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES}).get() >= 0;
}

bool breakpoints_work() {
  // A kernel that cannot step over a breakpoint hits it for ever, so a child with an alarm tries it.
  const pid_t child = fork();
  if (child == 0) {
    alarm(5);
    _exit(breakpoint_counts_calls() ? 0 : 1);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::chrono::nanoseconds sleep_in_direct_write(const std::string& folder) {
  constexpr ssize_t kSize = 32 << 20;
  const Descriptor file(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_DIRECT | O_CLOEXEC, 0600));
  void* zeros =
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (zeros == MAP_FAILED) return {};
  const auto before = time_asleep();
  const bool written = write(file.get(), zeros, kSize) == kSize;
  const auto slept = time_asleep() - before;
  munmap(zeros, kSize);
  return written ? slept : std::chrono::nanoseconds();
}

}  // namespace schedwhy::test
