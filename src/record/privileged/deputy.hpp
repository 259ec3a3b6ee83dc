#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sys/worker.hpp"

// A command that runs for days must not analyse the whole machine's events as root. So it forks a deputy, a
// process that stays root, for each thing that needs root, and then gives root up itself. What each deputy
// may do is fixed before that: see SECURITY.md.

namespace schedwhy {

bool needs_deputies();
// Call it before any thread is started. The deputy blocks all signals, since we still need it while we shut
// down after one. `job` continues "the process that", for messages.
Result<Worker> fork_deputy(std::string job, const std::function<void(const Worker::Requests&)>& main);
// Fails if a deputy has ended. Without root, we cannot start another.
Result<> check_deputies();
// The pids of this process and of the deputies that it has forked so far.
std::vector<std::uint32_t> own_pids();

// One piece of work that may need root. A deputy does it if we are root, and otherwise this process does.
class PrivilegedTask {
 public:
  static Result<PrivilegedTask> prepare(std::string job, Worker::Work work);

  Result<Worker::Answer> run(std::string_view request) const {
    return deputy_ ? deputy_->ask(request) : work_(request);
  }

 private:
  Worker::Work work_;
  std::optional<Worker> deputy_;
};

}  // namespace schedwhy
