#pragma once

#include <csignal>
#include <ctime>

#include "base/descriptor.hpp"
#include "base/time.hpp"

// No priority keeps a thread from holding a core for milliseconds: even SCHED_IDLE gets whole slices, and a
// priority counts only within one cgroup. So a timer interrupts the recorder's threads, wherever they are,
// and they sleep for as long as they have worked. All of them pause at the same moments of the clock, so that
// one does not take the core that another has just left. There is no pause while nothing else can run,
// nor while very many threads can.

namespace schedwhy {

// Until this is called, nothing below has any effect. It takes SIGURG, so the library must not call it.
void allow_short_steps();
// False on a machine that is too slow for them, such as an emulated one.
bool has_short_steps();
// For a recorder that would otherwise lose events. It holds for all threads of this process.
void skip_pauses(bool skip);
bool skips_pauses();

// The calling thread works in short steps while this lives.
class ShortSteps {
 public:
  ShortSteps();
  ShortSteps(const ShortSteps&) = delete;
  ~ShortSteps();

 private:
  friend class Waiting;
  friend void allow_short_steps();

  static void on_timer(int /*number*/);
  void set_timer(Nanos time) const;
  void pause();
  int runnable_threads() const;

  timer_t timer_{};
  Descriptor load_;
  volatile std::sig_atomic_t waits_ = 0;
};

// Stops the calling thread's timer while this lives. Put one around each call that waits: otherwise the timer
// wakes the thread again and again, and makes a call with a timeout fail with EINTR.
class Waiting {
 public:
  Waiting();
  Waiting(const Waiting&) = delete;
  ~Waiting();
};

}  // namespace schedwhy
