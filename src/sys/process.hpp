#pragma once

#include <cstdint>

#include "base/descriptor.hpp"

namespace schedwhy {

// A running process that is not our child.
class WatchedProcess {
 public:
  // A thread's id stands for its process.
  static Result<WatchedProcess> find(std::uint32_t id);

  std::uint32_t pid() const { return pid_; }
  bool has_exited() const;

 private:
  std::uint32_t pid_ = 0;
  Descriptor handle_;  // none before Linux 5.3
};

}  // namespace schedwhy
