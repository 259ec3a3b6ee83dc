#include "cli/live/deputy.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

namespace schedwhy::cli {
namespace {

std::vector<std::uint32_t> deputies;

}  // namespace

bool needs_deputies() { return geteuid() == 0; }

Result<Worker> fork_deputy(std::string job, const std::function<void(const Worker::Requests&)>& main) {
  Worker deputy = TRY(Worker::fork(std::move(job), [&](const Worker::Requests& requests) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    setpriority(PRIO_PROCESS, 0, -20);  // the capture waits for its answers
    main(requests);
  }));
  deputies.push_back(deputy.pid());
  return deputy;
}

std::vector<std::uint32_t> own_pids() {
  std::vector<std::uint32_t> pids = deputies;
  pids.push_back(getpid());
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
