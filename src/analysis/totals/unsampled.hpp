#pragma once

#include "analysis/totals/totals.hpp"

// A source that samples gives a process one more thread, with no tid, for the running time that the samples
// of its threads miss.

namespace schedwhy {

// For a thread of such a source.
inline bool is_unsampled(const ThreadInfo& thread) { return thread.pid != 0 && thread.tid == 0; }

// It stands for any number of threads, of which nothing is known but how long they ran: not even where.
inline void keep_only_running_time(Totals& totals) {
  Totals kept;
  kept.lifetime = kept.in(State::running) = totals.in(State::running);
  kept.life = totals.life;
  totals = std::move(kept);
}

}  // namespace schedwhy
