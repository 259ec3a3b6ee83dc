#pragma once

#include <sched.h>

namespace schedwhy {

constexpr int kHighestPriorityNice = -20;

// Raises the priority of the calling thread while this object lives, if we have the right to. That lets the
// recorder keep up on a machine whose cores are all busy.
class OwnPriority {
 public:
  OwnPriority();
  OwnPriority(const OwnPriority&) = delete;
  ~OwnPriority();

  // Switches to a real-time policy while the buffers tend to fill up, and back afterwards, since that policy
  // disturbs the targets more. `backlog` is the share of the fullest buffer that is in use.
  void adapt(double backlog);
  // Lets `adapt` work after root is given up. Call it after forking the command, which must not inherit the
  // right.
  static void keep_real_time_right();

 private:
  int calm_polls_ = 0;
  int nice_;
  int policy_;
  bool real_time_ = false;
};

}  // namespace schedwhy
