// A program that knows nothing of schedwhy, and calls what it is told to, an exact number of times.
//   probed STEP...   where a step is WHAT=COUNT, or "wait" for SIGUSR1, or WHERE:STEP to run it elsewhere,
//                    or "exec" to start anew with the rest, or "leave" to exit the main thread and go on in
//                    another
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

extern "C" {
[[gnu::section(".probes"), gnu::used]] volatile unsigned short game_frame_semaphore = 0;
void library_tick();
}

// Keeps each function apart from the others, and from its callers.
#ifdef __clang__
#define APART [[gnu::noinline]]
#else
#define APART [[gnu::noipa]]
#endif

thread_local volatile int sink = 0;

extern "C" APART void tick() { sink = 1; }

struct Game {
  APART static void update() { sink = 3; }
  APART static void draw(int layer) { sink = layer; }
  APART static void draw(const char* name) { sink = name != nullptr ? 4 : 5; }
};

APART void pass_probes(bool second_place) {
  if (game_frame_semaphore == 0) return;
  if (second_place) {
    DTRACE_PROBE1(game, frame, 1);
  } else {
    DTRACE_PROBE(game, frame);
  }
}

namespace {

void write_marker(const std::string& text) {
  static const int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
  if (write(marker, text.data(), text.size()) < 0) std::exit(3);
}

void call(const std::string& what, int number) {
  if (what == "tick") tick();
  if (what == "update") Game::update();
  if (what == "draw") number % 4 == 0 ? Game::draw("text") : Game::draw(number);
  if (what == "library") library_tick();
  if (what == "usdt") pass_probes(number % 2 == 0);
  if (what == "getppid") sink = getppid();
  if (what == "sleep") usleep(1000);
  if (what == "semaphore") std::printf("%d\n", game_frame_semaphore);
  if (what == "atrace") {
    for (const char* text : {"B|1|frame", "B|1|physics", "C|1|bodies|17", "E|1", "plain text", "E"})
      write_marker(text);
  }
  if (what.starts_with("./"))
    reinterpret_cast<void (*)()>(dlsym(dlopen(what.c_str(), RTLD_NOW), "library_tick"))();
}

void wait_for_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  std::puts("waiting");
  std::fflush(stdout);
  sigwaitinfo(&set, nullptr);
}

void run(const std::string& step) {
  const std::string rest = step.substr(step.find(':') + 1);
  if (step == "wait") return wait_for_signal();
  if (step.starts_with("thread:")) return std::thread(run, rest).join();
  if (step.starts_with("child:")) {
    const pid_t child = fork();
    if (child < 0) std::exit(4);
    if (child > 0) return static_cast<void>(waitpid(child, nullptr, 0));
    run(rest);
    _exit(0);
  }
  const std::size_t equals = step.find('=');
  const int count = std::atoi(step.c_str() + equals + 1);
  const std::string what = step.substr(0, equals);
  for (int number = 0; number < count; ++number) call(what, number);
}

void run_from(int first, char** argv) {
  for (int i = first; argv[i] != nullptr; ++i) {
    if (argv[i] == std::string("exec")) std::exit(execv(argv[0], argv + i));
    if (argv[i] == std::string("leave")) {
      std::thread([main_thread = pthread_self(), i, argv] {
        pthread_join(main_thread, nullptr);
        run_from(i + 1, argv);
      }).detach();
      pthread_exit(nullptr);
    }
    run(argv[i]);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) { run_from(1, argv); }
