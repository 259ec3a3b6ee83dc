#include "record/session/own_priority.hpp"

#include <sys/resource.h>

namespace schedwhy {
namespace {

// With a buffer this full, missing two or three polls would lose events.
constexpr double kUrgentBacklog = 0.3;
// The backlog must stay below this for so many polls, about ten seconds, so that the policy does not change
// with every burst.
constexpr double kCalmBacklog = 0.05;
constexpr int kCalmPolls = 200;

}  // namespace

OwnPriority::OwnPriority() : nice_(getpriority(PRIO_PROCESS, 0)), policy_(sched_getscheduler(0)) {
  setpriority(PRIO_PROCESS, 0, kHighestPriorityNice);
}

OwnPriority::~OwnPriority() {
  const sched_param normal{};
  if (real_time_) sched_setscheduler(0, policy_, &normal);
  setpriority(PRIO_PROCESS, 0, nice_);
}

void OwnPriority::keep_real_time_right() {
  const rlimit lowest{1, 1};
  setrlimit(RLIMIT_RTPRIO, &lowest);
}

void OwnPriority::adapt(double backlog) {
  const sched_param normal{};
  calm_polls_ = backlog < kCalmBacklog ? calm_polls_ + 1 : 0;
  if (real_time_ && calm_polls_ >= kCalmPolls) real_time_ = sched_setscheduler(0, policy_, &normal) != 0;
  if (real_time_ || policy_ != SCHED_OTHER || backlog < kUrgentBacklog) return;
  const sched_param lowest{1};
  real_time_ = sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
}

}  // namespace schedwhy
