#pragma once

#include "analysis/totals/totals.hpp"

// A sampling source misses some of the running time of a process, such as that of threads which end between
// two samples. It gives that time to an extra thread, which has no tid.

namespace schedwhy {

// Whether this is that extra thread. Ask only if the source samples.
inline bool is_unsampled(const ThreadInfo& thread) { return thread.pid != 0 && thread.tid == 0; }

// The extra thread stands for any number of real ones. Only their running time is known, and not even on
// which cores.
inline void keep_only_running_time(Totals& totals) {
  Totals kept;
  kept.lifetime = kept.in(State::running) = totals.in(State::running);
  kept.life = totals.life;
  totals = std::move(kept);
}

}  // namespace schedwhy
