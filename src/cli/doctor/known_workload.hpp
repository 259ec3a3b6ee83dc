#pragma once

#include <sys/types.h>

#include <vector>

#include "event/thread_info.hpp"
#include "sys/channel.hpp"

namespace schedwhy::cli {

// A child process for the self-test: two hogs on one core, then a thread that hops between two.
class KnownWorkload {
 public:
  // What a thread read of the kernel's counters for itself, once its work was done.
  struct Truth {
    std::uint32_t tid = 0;
    bool hog = false;
    KernelCounters counters;
  };

  // The child waits for `release`.
  static Result<KnownWorkload> fork();
  KnownWorkload(KnownWorkload&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), channel_(std::move(other.channel_)) {}
  ~KnownWorkload();

  pid_t pid() const { return pid_; }
  void release() const;
  // Empty if the work is not done by then. The threads live on, so that a last sample finds them.
  Result<std::vector<Truth>> wait(Nanos timeout) const;

 private:
  KnownWorkload() = default;

  pid_t pid_ = 0;
  Channel channel_;
};

}  // namespace schedwhy::cli
