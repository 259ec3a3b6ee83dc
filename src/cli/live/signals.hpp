#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace schedwhy::cli {

// A closed pipe or a limit on file size then fails the write, where it would have killed us.
void make_write_failures_errors();
// In a child: everything as it was when we started.
void restore_signals();

// Keeps a signal pending until Signals::also_take, where it would have killed us.
void hold_signal(int number);

// Takes the signals that ask us to stop, and the news of a child's exit, as ordinary input.
class Signals {
 public:
  struct Received {
    int number = 0;
    bool from_terminal = false;  // so our child got it too

    bool asks_to_stop() const;
  };

  static Result<Signals> take_over();
  Result<> also_take(const std::vector<int>& numbers);

  // Returns early when any signal comes, or when one of `others` is ready, which its `revents` then says.
  std::optional<Received> wait(Nanos timeout, std::span<pollfd> others = {});

 private:
  Descriptor fd_;
};

}  // namespace schedwhy::cli
