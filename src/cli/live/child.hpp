#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sys/channel.hpp"
#include "sys/privileges.hpp"

namespace schedwhy::cli {

// Descriptors to take the place of a command's own. -1 leaves one as it is.
struct Redirection {
  int in = -1;
  int out = -1;
  int err = -1;
};

// Between fork and exec: takes these streams and the user's identity, and gives up what we changed for
// ourselves. Returns false with errno set.
bool prepare_for_exec(const std::optional<User>& user, const Redirection& streams);

// The user's command. It waits between fork and exec, so that a source can follow it from its first
// instruction. If it is never released, it exits without having run.
class Child {
 public:
  static Result<Child> fork(const std::vector<std::string>& command, const std::optional<User>& user,
                            const Redirection& streams = {});

  // Returns once the command runs, or with the reason why it cannot. A tracer must serve it `meanwhile`.
  Result<> release(const std::function<void()>& meanwhile);

  pid_t pid() const { return pid_; }
  // Leaves it a zombie, so that its last counters can still be read.
  bool has_exited() const;
  // As a shell gives it: 128 plus the number of a fatal signal.
  int reap() const;

 private:
  pid_t pid_ = 0;
  std::string program_;
  std::string user_name_;
  Channel channel_;  // carries the go-ahead one way, and a failed exec's errno the other
};

}  // namespace schedwhy::cli
