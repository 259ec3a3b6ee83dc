#pragma once

#include <sys/types.h>

#include <vector>

#include "query/doctor/self_test.hpp"
#include "sys/channel.hpp"

namespace schedwhy {

// A child process for the self-test. Two hogs compete for one core, and then one thread moves between two
// cores.
class KnownWorkload {
 public:
  // The child waits for `release`.
  static Result<KnownWorkload> fork();
  KnownWorkload(KnownWorkload&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), channel_(std::move(other.channel_)) {}
  ~KnownWorkload();

  pid_t pid() const { return pid_; }
  void release() const;
  // Returns no threads if the work is not done by then. The threads live on, so that a last sample finds
  // them.
  Result<std::vector<WorkloadThread>> wait(Nanos timeout) const;

 private:
  KnownWorkload() = default;

  pid_t pid_ = 0;
  Channel channel_;
};

}  // namespace schedwhy
