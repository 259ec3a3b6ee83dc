#include "record/doctor/known_workload.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>
#include <thread>

#include "capture/proc_task.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kWorkloadThreads = 3;
// Long enough for the times to be far above their tolerance, and for dozens of switches and migrations.
constexpr Nanos kHogTime = kSecond;
constexpr int kHops = 20;
constexpr Nanos kHopTime = 10 * kMillisecond;

void pin(CpuId cpu) {
  alignas(cpu_set_t) std::array<unsigned char, kMaxCpus / 8> mask{};
  mask.at(cpu / 8) = static_cast<unsigned char>(1U << cpu % 8);
  sched_setaffinity(0, mask.size(), reinterpret_cast<cpu_set_t*>(mask.data()));
}

void spin(Nanos time) {
  for (const Nanos end = monotonic_now() + time; monotonic_now() < end;) {
  }
}

template <class Work>
std::future<WorkloadThread> start_worker(const char* name, bool hog, Work work) {
  std::promise<WorkloadThread> promise;
  std::future<WorkloadThread> result = promise.get_future();
  std::thread([=, promise = std::move(promise)]() mutable {
    prctl(PR_SET_NAME, name);
    work();
    const auto self = read_proc_task(getpid(), gettid(), WithCounters::yes);
    promise.set_value(
        {static_cast<std::uint32_t>(gettid()), hog, self ? self->report.note.counters : KernelCounters()});
    for (;;) pause();
  }).detach();
  return result;
}

[[noreturn]] void work_when_released(int channel) {
  char byte = 0;
  if (read(channel, &byte, 1) != 1) _exit(1);
  const std::vector<CpuId> cpus = usable_cpus().list();
  pin(cpus.back());
  auto first = start_worker("hog-a", true, [] { spin(kHogTime); });
  auto second = start_worker("hog-b", true, [] { spin(kHogTime); });
  std::array<WorkloadThread, kWorkloadThreads> results{first.get(), second.get()};
  results.back() = start_worker("hopper", false, [&cpus] {
                     for (int hop = 0; hop < kHops; ++hop) {
                       pin(hop % 2 == 0 ? cpus.front() : cpus.back());
                       spin(kHopTime);
                     }
                   }).get();
  // The read blocks until the parent closes its end, and so keeps the threads alive.
  _exit(write(channel, results.data(), sizeof results) > 0 && read(channel, &byte, 1) == 0 ? 0 : 1);
}

}  // namespace

Result<KnownWorkload> KnownWorkload::fork() {
  auto [pid, channel] = TRY(Channel::fork("Cannot start the workload",
                                          [](const Channel& theirs) { work_when_released(theirs.fd()); }));
  KnownWorkload workload;
  workload.pid_ = pid;
  workload.channel_ = std::move(channel);
  return workload;
}

KnownWorkload::~KnownWorkload() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void KnownWorkload::release() const { (void)write_all(channel_.fd(), "g"); }

Result<std::vector<WorkloadThread>> KnownWorkload::wait(Nanos timeout) const {
  pollfd done{channel_.fd(), POLLIN, 0};
  if (poll(&done, 1, static_cast<int>(timeout / kMillisecond)) <= 0) return std::vector<WorkloadThread>();
  std::vector<WorkloadThread> results(kWorkloadThreads);
  if (read(channel_.fd(), results.data(), kWorkloadThreads * sizeof(WorkloadThread)) !=
      kWorkloadThreads * sizeof(WorkloadThread)) {
    return Error{"The workload ended early: check that this user may start three more threads."};
  }
  return results;
}

}  // namespace schedwhy
