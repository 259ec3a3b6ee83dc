#pragma once

#include <sched.h>

namespace schedwhy {

constexpr int kHighestPriorityNice = -20;
// About a tenth of the weight of an ordinary thread.
constexpr int kBackgroundNice = 10;

struct Scheduling {
  int policy = SCHED_OTHER;
  int real_time_priority = 0;
  int nice = 0;

  bool is_real_time() const { return real_time_priority > 0; }
  // Sets as much as we have the right to. A tid of 0 is the calling thread.
  void apply_to(pid_t tid) const;
};

// How the program was started. Call `remember` before anything is changed.
struct GivenScheduling {
  static void remember();
  static const GivenScheduling& get();
  // For a child before its exec, while it still has our privileges.
  static void restore();

  Scheduling scheduling;
  cpu_set_t cores{};  // empty if the machine has too many for this type
};

}  // namespace schedwhy
