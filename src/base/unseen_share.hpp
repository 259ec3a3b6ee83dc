#pragma once

#include "base/fraction.hpp"
#include "base/time.hpp"

namespace schedwhy {

// When a thread ends, the kernel keeps only its running time, in the total of its process. So the waits and
// switches of the threads that were seen stand for the process only if the others ran little.
constexpr bool too_much_unseen(Nanos unseen_running, Nanos process_running) {
  // These figures differ by about this much from one run to the next.
  constexpr Fraction kMostUnseen{1, 20};
  return unseen_running > kMostUnseen.of(process_running);
}

}  // namespace schedwhy
