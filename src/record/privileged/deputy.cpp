#include "record/privileged/deputy.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "record/session/given_scheduling.hpp"

namespace schedwhy {
namespace {

std::map<pid_t, std::string> deputy_jobs;

}  // namespace

bool needs_deputies() { return geteuid() == 0; }

Result<Worker> fork_deputy(std::string job, const std::function<void(const Worker::Requests&)>& main) {
  Worker deputy = TRY(Worker::fork(job, [&](const Worker::Requests& requests) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    setpriority(PRIO_PROCESS, 0, kHighestPriorityNice);  // the capture waits for its answers
    main(requests);
  }));
  deputy_jobs[deputy.pid()] = std::move(job);
  return deputy;
}

Result<> check_deputies() {
  for (const auto& [pid, job] : deputy_jobs) {
    if (siginfo_t info{}; waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0)
      return Worker::ended(job);
  }
  return Ok{};
}

std::vector<std::uint32_t> own_pids() {
  std::vector<std::uint32_t> pids{static_cast<std::uint32_t>(getpid())};
  for (const auto& [pid, job] : deputy_jobs) pids.push_back(pid);
  return pids;
}

Result<PrivilegedTask> PrivilegedTask::prepare(std::string job, Worker::Work work) {
  PrivilegedTask task;
  if (!needs_deputies()) {
    task.work_ = std::move(work);
    return task;
  }
  task.deputy_.emplace(TRY(fork_deputy(std::move(job), [&](const Worker::Requests& requests) {
    const Worker::Work own = std::move(work);  // so that its destructors run before the deputy exits
    while (requests.answer_next(own)) {
    }
  })));
  return task;
}

}  // namespace schedwhy
