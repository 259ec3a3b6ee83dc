#pragma once

#include <optional>

#include "decode/event_builder.hpp"

namespace schedwhy {

// One thread as /proc shows it, for the snapshots of the sources that have no better way.
struct ProcTask {
  // Its time is just after the state was read, and its `cpu` is the core that the thread was last on.
  TaskReport report;
  char state = '?';

  // /proc cannot tell running from queued, so R is unknown.
  State known_state() const;
  bool ended() const { return state == 'Z' || state == 'X'; }
};

enum class WithCounters : bool { no, yes };

// Returns nullopt if the thread is gone or hidden. If the pid is not known, pass the tid for it.
std::optional<ProcTask> read_proc_task(std::uint32_t pid, std::uint32_t tid, WithCounters counters);

}  // namespace schedwhy
