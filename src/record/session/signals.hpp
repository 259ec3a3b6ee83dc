#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace schedwhy {

// Blocks SIGPIPE and SIGXFSZ, so that a closed pipe or a limit on file size fails the write and does not kill
// us.
void make_write_failures_errors();
// For a child before its exec: restores the signal settings that we were started with.
void restore_signals();

// Blocks a signal that would kill us, so that it stays pending until Signals::also_take.
void hold_signal(int number);

// Whether a signal that asks us to stop is pending. For a loop that runs while Signals has them blocked.
bool stop_is_pending();

// From now on, a signal that asks us to stop ends the process at once, with this status. For work that may be
// left undone.
void exit_on_stop(int status);

// Blocks SIGINT, SIGTERM, SIGHUP and SIGCHLD, and reads them from a descriptor.
class Signals {
 public:
  struct Received {
    int number = 0;
    bool from_terminal = false;  // the terminal has sent it to our child too

    bool asks_to_stop() const;
  };

  static Result<Signals> take_over();
  Result<> also_take(const std::vector<int>& numbers);

  // Returns early when a signal comes or one of `others` is ready, and sets their `revents`. SIGCHLD ends the
  // wait, but is not returned.
  std::optional<Received> wait(Nanos timeout, std::span<pollfd> others = {});

 private:
  Descriptor fd_;
};

}  // namespace schedwhy
