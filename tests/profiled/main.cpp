// A program whose profile is known, built with -O2 -fomit-frame-pointer: profiled NAME SECONDS [LIBRARY]
#include <dlfcn.h>
#include <pthread.h>
#include <schedwhy/mark.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <vector>

#define WHOLE __attribute__((noinline, noclone))

namespace known {

volatile unsigned sink;
double seconds;

double cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

inline __attribute__((always_inline)) void burn(double amount) {
  for (const double end = cpu_time() + amount; cpu_time() < end;) {
    for (unsigned i = 0; i < 20000; ++i) sink = i;
  }
}

// Each does something after its call, so that the call is no jump.
WHOLE void heavy(double amount) { burn(0.75 * amount); }
WHOLE void light(double amount) { burn(0.25 * amount); }

// Long and uneven rounds, so that the samples cannot fall into step with them.
WHOLE void* split(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "splitter");
  for (int round = 0; cpu_time() < seconds; ++round) {
    heavy(0.05 + 0.0013 * (round % 7));
    light(0.05 + 0.0013 * (round % 7));
  }
  return nullptr;
}

WHOLE int compare(const void* one, const void* other) {
  for (unsigned i = 0; i < 200; ++i) sink = i;
  return *static_cast<const int*>(one) - *static_cast<const int*>(other);
}

WHOLE void sort_in_libc() {
  std::vector<int> numbers(1000);
  while (cpu_time() < seconds) qsort(numbers.data(), numbers.size(), sizeof(int), compare);
}

WHOLE void recurse(int depth) {  // NOLINT(misc-no-recursion)
  depth > 0 ? recurse(depth - 1) : heavy(seconds);
  sink = depth;
}

WHOLE void handler(int /*number*/) {
  heavy(seconds);
  sink = 0;
}

WHOLE void raise_signal() {
  std::signal(SIGUSR1, handler);
  sink = std::raise(SIGUSR1);
}

WHOLE void wait_for_assets(double amount) { sink = usleep(static_cast<useconds_t>(amount * 1e6)); }

// Frame 10 waits, and frame 20 works.
WHOLE void frames() {
  for (int frame = 1; frame <= 30; ++frame) {
    SCHEDWHY_FRAME_START("frame");
    light(0.008);
    if (frame == 10) wait_for_assets(seconds);
    if (frame == 20) heavy(seconds);
    SCHEDWHY_FRAME("frame");
    usleep(3000);
  }
}

WHOLE void load_late(const char* path) {
  wait_for_assets(0.1);
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) std::abort();
  const auto work = reinterpret_cast<void (*)()>(dlsym(library, "work_in_plugin"));
  while (cpu_time() < seconds) work();
}

extern "C" __attribute__((section("copied"))) WHOLE void count_down(volatile unsigned* counter) {
  while (*counter != 0) *counter = *counter - 1;
}
extern "C" const char __start_copied[], __stop_copied[];

// Runs a copy of `count_down` in memory that maps no file.
WHOLE void run_generated_code() {
  const std::size_t size = __stop_copied - __start_copied;
  auto* code = static_cast<char*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(code, __start_copied, size);
  __builtin___clear_cache(code, code + size);
  FILE* map = std::fopen(("/tmp/perf-" + std::to_string(getpid()) + ".map").c_str(), "w");
  std::fprintf(map, "%zx %zx LazyCompile:*hot script.js:1\n", reinterpret_cast<std::size_t>(code), size);
  std::fclose(map);
  std::printf("%d\n", getpid());
  const auto copy = reinterpret_cast<decltype(&count_down)>(
      code + (reinterpret_cast<const char*>(&count_down) - __start_copied));
  for (volatile unsigned counter = 0; cpu_time() < seconds; copy(&counter)) counter = 1000000;
}

}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  const std::string name = argc > 2 ? argv[1] : "";
  seconds = argc > 2 ? std::strtod(argv[2], nullptr) : 0;
  if (pthread_t thread; name == "split" && pthread_create(&thread, nullptr, split, nullptr) == 0)
    pthread_join(thread, nullptr);
  if (name == "sort") sort_in_libc();
  if (name == "recurse") recurse(100);
  if (name == "signal") raise_signal();
  if (name == "frames") frames();
  if (name == "plugin" && argc > 3) load_late(argv[3]);
  if (name == "jit") run_generated_code();
  return name.empty() ? 2 : 0;
}
