#include "sys/short_steps.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <string_view>

namespace schedwhy {
namespace {

// Nobody else sends it, and it does no harm to a program that inherits one.
constexpr int kStepSignal = SIGURG;
// Half of the 200 µs for which a target may be kept off its core. The rest is for a system call under way.
constexpr Nanos kUsualStep = 100 * kMicrosecond;
// Where an empty signal takes longer than this, the interruptions would leave too little time for the work.
constexpr Nanos kSlowestInterruption = 10 * kMicrosecond;
// While pauses are skipped, a thread looks this often whether that has ended.
constexpr Nanos kUnpausedStep = 10 * kMillisecond;
// With more runnable threads than this for each core, they wait for milliseconds behind each other anyway.
// Pauses would only preempt them thousands of times a second, which costs a quarter of their throughput.
constexpr int kMostRunnablePerCore = 4;
constexpr Nanos kCrowdedStep = kMillisecond;

std::atomic<int> most_runnable = 0;
std::atomic<std::int32_t> step_length = 0;  // 0 until steps are allowed
std::atomic<bool> pauses_skipped = false;
thread_local ShortSteps* own_steps = nullptr;

timespec as_timespec(Nanos time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

sigset_t step_signal_set() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, kStepSignal);
  return set;
}

// Each round of the clock is a step and then a pause.
Nanos start_of_round(Nanos time) { return time - time % (2 * Nanos{step_length}); }

// A container may have an imitation of this file, which is slow and counts only its own threads.
Descriptor open_load() {
  Descriptor file(open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
  struct statfs system{};
  if (file && (fstatfs(file.get(), &system) != 0 || system.f_type != PROC_SUPER_MAGIC)) file.reset();
  return file;
}

}  // namespace

void allow_short_steps() {
  if (step_length != 0) return;
  most_runnable = kMostRunnablePerCore * static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  struct sigaction action{};
  action.sa_handler = ShortSteps::on_timer;
  action.sa_flags = SA_RESTART;
  sigaction(kStepSignal, &action, nullptr);
  const sigset_t set = step_signal_set();
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);

  constexpr int kTrials = 8;
  Nanos interruption = kEndOfTime;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Nanos start = monotonic_now();
    raise(kStepSignal);
    interruption = std::min(interruption, monotonic_now() - start);
  }
  if (interruption <= kSlowestInterruption) step_length = static_cast<std::int32_t>(kUsualStep);
}

bool has_short_steps() { return step_length != 0; }

void skip_pauses(bool skip) { pauses_skipped = skip; }
bool skips_pauses() { return pauses_skipped; }

ShortSteps::ShortSteps() {
  if (step_length == 0) return;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kStepSignal;
  event._sigev_un._tid = gettid();
  if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) return;
  load_ = open_load();
  own_steps = this;
  const sigset_t set = step_signal_set();
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  set_timer(start_of_round(monotonic_now()) + step_length);
}

ShortSteps::~ShortSteps() {
  if (own_steps != this) return;
  own_steps = nullptr;
  timer_delete(timer_);
}

// A time of 0 stops the timer.
void ShortSteps::set_timer(Nanos time) const {
  const itimerspec setting{{}, as_timespec(time)};
  timer_settime(timer_, TIMER_ABSTIME, &setting, nullptr);
}

// The fourth field is "runnable threads/all threads", and this thread is one of them.
int ShortSteps::runnable_threads() const {
  std::array<char, 128> text;
  const ssize_t size = load_ ? pread(load_.get(), text.data(), text.size(), 0) : -1;
  const std::string_view fields(text.data(), std::max<ssize_t>(size, 0));
  const std::size_t slash = fields.find('/');
  int runnable = 2;  // Where the count is unknown, there may be another thread.
  if (slash != std::string_view::npos)
    std::from_chars(&text[fields.rfind(' ', slash) + 1], &text[slash], runnable);
  return runnable;
}

// It waits for the timer, since a sleep would be lengthened by the thread's timer slack. A thread that gets
// its core too late for a step waits for the next, or it would fill the pause of the others.
void ShortSteps::pause() {
  // One that is always too late must still get on.
  constexpr int kMostMissedSteps = 4;
  const Nanos step = step_length;
  const sigset_t set = step_signal_set();
  const timespec longest = as_timespec(3 * step);
  Nanos now = monotonic_now();
  Nanos next = start_of_round(now + step / 2) + 2 * step;
  for (int missed = 0; missed < kMostMissedSteps && !pauses_skipped; ++missed) {
    set_timer(next);
    sigtimedwait(&set, nullptr, &longest);
    now = monotonic_now();
    const Nanos start = start_of_round(now);
    if (now - start < step * 3 / 4) return set_timer(start + step);
    next = start + 2 * step;
  }
  set_timer(now + step / 2);
}

void ShortSteps::on_timer(int /*number*/) {
  ShortSteps* const steps = own_steps;
  if (steps == nullptr || steps->waits_ != 0) return;
  const int saved = errno;
  if (pauses_skipped) {
    steps->set_timer(monotonic_now() + kUnpausedStep);
  } else if (const int runnable = steps->runnable_threads(); runnable > most_runnable) {
    steps->set_timer(monotonic_now() + kCrowdedStep);
  } else if (runnable > 1) {
    steps->pause();
  } else {
    steps->set_timer(monotonic_now() + step_length);
  }
  errno = saved;
}

Waiting::Waiting() {
  if (own_steps == nullptr) return;
  own_steps->waits_ = own_steps->waits_ + 1;
  own_steps->set_timer(0);
}

// A thread that is woken during a pause is interrupted at once. Otherwise two that keep waking each other
// would never pause.
Waiting::~Waiting() {
  if (own_steps == nullptr) return;
  const int saved = errno;
  own_steps->waits_ = own_steps->waits_ - 1;
  if (own_steps->waits_ == 0) own_steps->set_timer(start_of_round(monotonic_now()) + step_length);
  errno = saved;
}

}  // namespace schedwhy
