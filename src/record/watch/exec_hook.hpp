#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "record/privileged/deputy.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

// Runs the user's shell command, and never waits for it. The facts go in its environment, so a
// thread's name cannot become part of a command line.
class ExecHook {
 public:
  // A command that hangs must not fill the machine with copies of itself.
  static constexpr std::int64_t kMostAtOnce = 4;

  // "NAME=value" for each variable, without a zero byte. The hook puts SCHEDWHY_ before each name.
  using Variables = std::vector<std::string>;
  // Each has a rate of its own, or the start of a short wait would always crowd out its end.
  enum class Moment : std::uint8_t { start, end };

  struct Options {
    std::string command;
    Nanos pause = kSecond;  // between the starts of two runs that `offer` makes
  };
  struct Counts {
    std::int64_t runs = 0;
    std::int64_t running = 0;
    std::int64_t succeeded = 0;
    std::int64_t skipped = 0;

    std::int64_t failed() const { return runs - running - succeeded; }
  };

  // Call it before the session raises our priority, which the command must not inherit.
  static Result<ExecHook> prepare(Options options, std::optional<User> user);

  // Skips and counts the event if the last run began less than the pause ago, or too many are running.
  void offer(Moment moment, const std::function<Variables()>& variables);
  // These three are for a caller that sets the pace itself. Without room, it may start one last command.
  bool has_room() const { return counts_.running < kMostAtOnce; }
  void run(const Variables& variables);
  void skip(std::int64_t events);
  // Collects the commands that have exited. Returns whether none is left.
  bool reap();
  const Counts& counts() const { return counts_; }

 private:
  ExecHook(PrivilegedTask launcher, Options options)
      : launcher_(std::move(launcher)), options_(std::move(options)) {}

  void ask_launcher(std::string_view variables);

  PrivilegedTask launcher_;
  Options options_;
  std::array<Nanos, 2> next_allowed_{};  // by moment
  Counts counts_;
  std::int64_t skipped_since_run_ = 0;
};

}  // namespace schedwhy
