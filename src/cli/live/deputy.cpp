#include "cli/live/deputy.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

namespace schedwhy::cli {
namespace {

std::map<pid_t, std::string> jobs;

}  // namespace

bool needs_deputies() { return geteuid() == 0; }

Result<Worker> fork_deputy(std::string job, const std::function<void(const Worker::Requests&)>& main) {
  Worker deputy = TRY(Worker::fork(job, [&](const Worker::Requests& requests) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    setpriority(PRIO_PROCESS, 0, -20);  // the capture waits for its answers
    main(requests);
  }));
  jobs[deputy.pid()] = std::move(job);
  return deputy;
}

Result<> check_deputies() {
  for (const auto& [pid, job] : jobs) {
    if (siginfo_t info{}; waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0)
      return Worker::ended(job);
  }
  return Ok{};
}

std::vector<std::uint32_t> own_pids() {
  std::vector<std::uint32_t> pids{static_cast<std::uint32_t>(getpid())};
  for (const auto& [pid, job] : jobs) pids.push_back(pid);
  return pids;
}

Result<Errand> Errand::prepare(std::string job, Worker::Work work) {
  Errand errand;
  if (!needs_deputies()) {
    errand.work_ = std::move(work);
    return errand;
  }
  errand.deputy_.emplace(TRY(fork_deputy(std::move(job), [&](const Worker::Requests& requests) {
    const Worker::Work own = std::move(work);  // so that what it holds is cleaned up
    while (requests.answer_next(own)) {
    }
  })));
  return errand;
}

}  // namespace schedwhy::cli
