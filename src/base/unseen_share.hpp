#pragma once

#include "base/time.hpp"

namespace schedwhy {

// Of a thread that has ended, the kernel keeps only the running time, in the total of its process. Sums of
// waits and switches over the threads that were seen stand for the process only if the others ran little. A
// twentieth is about what these figures differ by from one run to the next.
constexpr bool too_much_unseen(Nanos unseen_running, Nanos process_running) {
  return unseen_running > process_running / 20;
}

}  // namespace schedwhy
