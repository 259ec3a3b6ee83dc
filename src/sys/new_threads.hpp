#pragma once

#include <sched.h>

#include "base/result.hpp"

namespace schedwhy {

// The kernel refuses a SCHED_DEADLINE thread every new thread and process with EAGAIN, as if it were short of
// resources. With reset-on-fork, the policy has another bit set, and the kernel allows them.
inline Result<> check_may_start_threads() {
  if (sched_getscheduler(0) != SCHED_DEADLINE) return Ok{};
  return Error{
      "The calling thread has the policy SCHED_DEADLINE, so the kernel lets it start no helper thread. Call "
      "from "
      "another thread or before you set that policy, or add SCHED_FLAG_RESET_ON_FORK to it (chrt -R).",
      ENOTSUP};
}

}  // namespace schedwhy
