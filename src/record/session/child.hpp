#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sys/channel.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

// Descriptors to take the place of a command's own. -1 leaves one as it is.
struct Redirection {
  int in = -1;
  int out = -1;
  int err = -1;
};

// Call it between fork and exec. It redirects the streams, becomes the user, and restores the scheduling, the
// signal mask and the limits that we changed for ourselves. On failure it returns false and sets errno.
bool prepare_for_exec(const std::optional<User>& user, const Redirection& streams);

// The user's command. It waits between fork and exec, so that a source can follow it from its first
// instruction. If it is never released, it exits without having run.
class Child {
 public:
  static Result<Child> fork(const std::vector<std::string>& command, const std::optional<User>& user,
                            const Redirection& streams = {});

  // Lets the command call exec, and returns once that has succeeded or failed. `meanwhile` is called
  // repeatedly until then, so that a command which we hold with ptrace can be resumed.
  Result<> release(const std::function<void()>& meanwhile);

  pid_t pid() const { return pid_; }
  // This does not reap the command, so that its last counters can still be read.
  bool has_exited() const;
  // Returns the exit status as a shell does: for a fatal signal, 128 plus its number.
  int reap() const;

 private:
  pid_t pid_ = 0;
  std::string program_;
  std::string user_name_;
  Channel channel_;  // carries the go-ahead one way, and a failed exec's errno the other
};

}  // namespace schedwhy
