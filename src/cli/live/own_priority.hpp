#pragma once

#include <sched.h>

namespace schedwhy::cli {

// Lets the recorder keep up on a machine whose cores are all busy, where it has the right to. Only our own
// thread is changed, and only while this object lives.
class OwnPriority {
 public:
  OwnPriority();
  OwnPriority(const OwnPriority&) = delete;
  ~OwnPriority();

  // A real-time policy disturbs the targets more, so it is used only while the buffers tend to fill up.
  void adapt(double backlog);
  // Lets `adapt` work after root is given up. After the command's fork, which would inherit the right.
  static void outlast_root();

 private:
  static constexpr int kCalmPolls = 200;

  int calm_polls_ = 0;
  int nice_;
  int policy_;
  bool real_time_ = false;
};

}  // namespace schedwhy::cli
