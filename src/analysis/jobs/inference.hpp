#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// Which of a thread's sleeps are the waits between two iterations.
struct Rhythm {
  Picks releases;
  Nanos period = 0;
  Nanos spread = 0;    // of the time between releases
  bool paced = false;  // by a clock or another thread, which does not wait for it
  double confidence = 0;
};

// Nothing if the sleeps show no loop.
std::optional<Rhythm> infer_rhythm(Sleeps sleeps);

}  // namespace schedwhy
