#pragma once

#include <vector>

#include "base/cpu_set.hpp"
#include "event/event.hpp"

namespace schedwhy {

// Follows on which cores the targets run. Their affinities would not tell, since a program that pins its
// workers seldom pins its main thread.
class TargetCores {
 public:
  void observe(const Batch& batch);
  // The cores on which a target has run since the last call.
  CpuSet take();

 private:
  struct Core {
    bool is_held = false;
    bool was_held = false;
  };

  void set_holder(CpuId cpu, ThreadId id);

  std::vector<std::uint8_t> is_target_;
  std::vector<Core> cores_;
};

}  // namespace schedwhy
