#include "record/session/given_scheduling.hpp"

#include <sys/resource.h>

#include <optional>

namespace schedwhy {
namespace {

std::optional<GivenScheduling> given_scheduling;

GivenScheduling present_scheduling() {
  sched_param parameters{};
  sched_getparam(0, &parameters);
  GivenScheduling present{{sched_getscheduler(0), parameters.sched_priority, getpriority(PRIO_PROCESS, 0)}};
  if (sched_getaffinity(0, sizeof present.cores, &present.cores) != 0) CPU_ZERO(&present.cores);
  return present;
}

}  // namespace

void Scheduling::apply_to(pid_t tid) const {
  const sched_param parameters{real_time_priority};
  setpriority(PRIO_PROCESS, tid, nice);
  // Where real time is refused, the thread must still leave SCHED_IDLE.
  if (const sched_param none{}; sched_setscheduler(tid, policy, &parameters) != 0 && is_real_time())
    sched_setscheduler(tid, SCHED_OTHER, &none);
}

void GivenScheduling::remember() {
  if (!given_scheduling) given_scheduling = present_scheduling();
}

const GivenScheduling& GivenScheduling::get() {
  remember();
  return *given_scheduling;
}

void GivenScheduling::restore() {
  if (!given_scheduling) return;
  given_scheduling->scheduling.apply_to(0);
  // Setting an affinity needlessly would keep the command off the cores that are added later.
  const GivenScheduling present = present_scheduling();
  if (CPU_EQUAL(&present.cores, &given_scheduling->cores) == 0)
    sched_setaffinity(0, sizeof(cpu_set_t), &given_scheduling->cores);
}

}  // namespace schedwhy
