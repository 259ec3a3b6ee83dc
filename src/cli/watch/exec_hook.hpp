#pragma once

#include "analysis/waits/notice.hpp"
#include "cli/live/deputy.hpp"
#include "sys/privileges.hpp"

namespace schedwhy::cli {

// Runs the user's shell command for notices, and never waits for it. The facts go in its environment, so a
// thread's name cannot become part of a command line.
class ExecHook {
 public:
  static constexpr std::int64_t kMostAtOnce = 4;

  // Before the session raises our priority, which the command must not have.
  static Result<ExecHook> prepare(std::string command, Nanos pause, std::optional<User> user);

  // Skips and counts the notice if the last run began less than the pause ago, or too many are running.
  void offer(const Notice& notice);
  // Collects those that have exited. Returns whether none is left.
  bool reap();
  // What the user should know at the end.
  std::vector<std::string> warnings() const;

 private:
  ExecHook(Errand launcher, Nanos pause) : launcher_(std::move(launcher)), pause_(pause) {}

  void ask_launcher(std::string_view facts);

  Errand launcher_;
  Nanos pause_;
  Nanos next_allowed_ = 0;
  std::int64_t running_ = 0;
  std::int64_t runs_ = 0;
  std::int64_t successes_ = 0;
  std::int64_t skipped_ = 0;
  std::int64_t skipped_since_run_ = 0;
};

}  // namespace schedwhy::cli
