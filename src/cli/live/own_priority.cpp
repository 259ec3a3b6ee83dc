#include "cli/live/own_priority.hpp"

#include <sys/resource.h>

namespace schedwhy::cli {

OwnPriority::OwnPriority() : nice_(getpriority(PRIO_PROCESS, 0)), policy_(sched_getscheduler(0)) {
  setpriority(PRIO_PROCESS, 0, -20);
}

OwnPriority::~OwnPriority() {
  const sched_param normal{};
  if (real_time_) sched_setscheduler(0, policy_, &normal);
  setpriority(PRIO_PROCESS, 0, nice_);
}

void OwnPriority::outlast_root() {
  const rlimit lowest{1, 1};
  setrlimit(RLIMIT_RTPRIO, &lowest);
}

void OwnPriority::adapt(double backlog) {
  const sched_param normal{};
  calm_polls_ = backlog < 0.05 ? calm_polls_ + 1 : 0;
  if (real_time_ && calm_polls_ >= kCalmPolls) real_time_ = sched_setscheduler(0, policy_, &normal) != 0;
  if (real_time_ || policy_ != SCHED_OTHER || backlog < 0.3) return;
  const sched_param lowest{1};
  real_time_ = sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
}

}  // namespace schedwhy::cli
