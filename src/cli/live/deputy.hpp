#pragma once

#include <cstdint>

#include "sys/worker.hpp"

// What runs for days must not analyse the whole machine's events as root. So it forks a deputy for each thing
// that needs root, and then gives root up. What a deputy may do is settled before that: see SECURITY.md.

namespace schedwhy::cli {

bool needs_deputies();
// Before any thread is started. It takes no signal, since it must outlast our reaction to one.
Result<Worker> fork_deputy(std::string job, const std::function<void(const Worker::Requests&)>& main);
// Fails if one has ended: without root, there can be no other in its place.
Result<> check_deputies();
// Ours, and those of the deputies so far.
std::vector<std::uint32_t> own_pids();

// Work that is done by a deputy, or without root by ourselves.
class Errand {
 public:
  static Result<Errand> prepare(std::string job, Worker::Work work);

  Result<Worker::Answer> run(std::string_view request) const {
    return deputy_ ? deputy_->ask(request) : work_(request);
  }

 private:
  Worker::Work work_;
  std::optional<Worker> deputy_;
};

}  // namespace schedwhy::cli
