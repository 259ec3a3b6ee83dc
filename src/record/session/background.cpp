#include "record/session/background.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <csignal>
#include <system_error>

namespace schedwhy {

Result<std::thread> start_thread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  Result<std::thread> thread = std::thread();
  try {
    *thread = std::thread(std::move(work));
  } catch (const std::system_error& error) {
    thread = Error{system_error("Cannot start a thread", error.code().value()).message +
                       " Raise the limit on processes.",
                   error.code().value()};
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

void lower_own_priority(int nice) {
  const sched_param normal{};
  if (sched_getscheduler(0) == SCHED_FIFO) sched_setscheduler(0, SCHED_OTHER, &normal);
  setpriority(PRIO_PROCESS, 0, nice);
}

}  // namespace schedwhy
