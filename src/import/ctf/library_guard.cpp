#include "import/ctf/library_guard.hpp"

#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <memory>

#include "sys/worker.hpp"

namespace schedwhy::imports {
namespace {

// How the child ended. `killed` is the initial value, because a killed child cannot set it.
enum class Ending : std::uint8_t { killed, crashed, stuck, out_of_memory };

Ending* shared_ending = nullptr;  // This points into memory that is shared with the parent.
std::atomic<std::uint32_t> seconds_stuck;
std::atomic<std::uint32_t> seconds_allowed;

bool is_memory_short() {
  // This is more than the library allocates at once for an intact trace, and more than it frees while it
  // returns an error.
  constexpr std::size_t kProbeSize = 64 << 20;
  void* probe = mmap(nullptr, kProbeSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return true;
  munmap(probe, kProbeSize);
  return false;
}

Error out_of_memory() {
  return {"Out of memory. Close other programs, or raise the limit on memory.", ENOMEM};
}

[[noreturn]] void end_as(Ending ending) {
  *shared_ending = ending;
  _exit(1);
}

void on_crash(int /*signal*/) { end_as(is_memory_short() ? Ending::out_of_memory : Ending::crashed); }

void on_cpu_second(int /*signal*/) {
  if (++seconds_stuck >= seconds_allowed) end_as(Ending::stuck);
}

void tick_every(time_t cpu_seconds) {
  const itimerval timer{{cpu_seconds, 0}, {cpu_seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Result<> run_guarded(const std::function<Result<>()>& work, const std::string& name) {
  void* page = mmap(nullptr, sizeof(Ending), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return out_of_memory();
  const std::unique_ptr<Ending, void (*)(Ending*)> ending(new (page) Ending(Ending::killed),
                                                          [](Ending* at) { munmap(at, sizeof(Ending)); });
  const Result<std::string> done = in_a_worker("reads " + name, [&]() -> Result<std::string> {
    shared_ending = ending.get();
    // GLib raises SIGTRAP when it has no memory.
    for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP})
      std::signal(number, on_crash);
    TRY(work());
    return std::string();
  });
  if (done) return Ok{};
  if (done.error().code != Worker::kEnded) return done.error();
  switch (*ending) {
    case Ending::crashed:
      return Error{name + " is damaged: the library that reads it crashed. Use a sound copy."};
    case Ending::stuck:
      return Error{name + " is damaged: the library that reads it got stuck. Use a sound copy."};
    case Ending::out_of_memory: return out_of_memory();
    case Ending::killed: break;
  }
  return Error{"The process that reads " + name + " was killed, perhaps for lack of memory."};
}

// The watchdog counts CPU time, so that a slow disk or a busy machine is not mistaken for an endless loop.
Watchdog::Watchdog(std::uint32_t cpu_seconds) {
  seconds_allowed = cpu_seconds;
  note_progress();
  std::signal(SIGPROF, on_cpu_second);
  tick_every(1);
}

Watchdog::~Watchdog() { tick_every(0); }

void Watchdog::note_progress() { seconds_stuck.store(0, std::memory_order_relaxed); }

std::optional<Error> lack_of_memory() {
  return is_memory_short() ? std::optional(out_of_memory()) : std::nullopt;
}

}  // namespace schedwhy::imports
