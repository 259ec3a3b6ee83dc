#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// A loop that was found in a thread's sleeps.
struct InferredLoop {
  SleepIndices releases;  // the sleeps that are the waits between two iterations
  Nanos period = 0;
  Nanos spread = 0;    // of the time between releases
  bool paced = false;  // a clock or another thread releases it, and does not wait for it
  double confidence = 0;
};

// Returns nothing if the sleeps show no loop.
std::optional<InferredLoop> infer_loop(Sleeps sleeps);

}  // namespace schedwhy
