// A tiny game with a planted stall. Its render thread is tied to one core at a low priority, and halfway
// through, a backup process starts on that same core. With any argument, the render thread is not tied.
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void become(const char* name, int cpu = -1) {
  pthread_setname_np(pthread_self(), name);
  if (cpu < 0) return;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

void work_for(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

void loop_for_a_second(Clock::duration period, Clock::duration work) {
  const auto start = Clock::now();
  for (auto release = start; release < start + 1s; release += period) {
    std::this_thread::sleep_until(release);
    work_for(work);
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  const int cpu = sched_getcpu();
  const pid_t backup = fork();
  if (backup == 0) {
    become("backup", cpu);
    std::this_thread::sleep_for(500ms);
    work_for(80ms);
    _exit(0);
  }
  std::thread render([cpu, argc] {
    become("render", argc > 1 ? -1 : cpu);
    setpriority(PRIO_PROCESS, 0, 15);
    loop_for_a_second(16ms, 5ms);
  });
  std::thread audio([] {
    become("audio");
    loop_for_a_second(5ms, 100us);
  });
  render.join();
  audio.join();
  waitpid(backup, nullptr, 0);
}
