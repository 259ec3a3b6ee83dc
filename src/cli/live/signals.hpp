#pragma once

#include <optional>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace schedwhy::cli {

// A closed pipe or a limit on file size then fails the write, where it would have killed us.
void make_write_failures_errors();
// In a child: everything as it was when we started.
void restore_signals();

// Takes the signals that ask us to stop, and the news of a child's exit, as ordinary input.
class Signals {
 public:
  struct StopRequest {
    int number = 0;
    bool from_terminal = false;  // so our child got it too
  };

  static Result<Signals> take_over();

  // Returns early when any signal comes.
  std::optional<StopRequest> wait(Nanos timeout);

 private:
  Descriptor fd_;
};

}  // namespace schedwhy::cli
