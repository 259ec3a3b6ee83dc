#pragma once

#include <optional>

#include "decode/event_builder.hpp"

namespace schedwhy {

// One thread as /proc shows it, for the snapshots of the sources that have no better way.
struct ProcTask {
  TaskReport report;  // stamped just after its state was read; `cpu` is the core that it was last on
  char state = '?';
  std::uint64_t start_ticks = 0;

  // /proc cannot tell running from queued, so R is unknown.
  State known_state() const;
  bool ended() const { return state == 'Z' || state == 'X'; }
};

enum class WithCounters : bool { no, yes };

// Nothing if the thread is gone or hidden. Where the pid is not known, the tid will do in its place.
std::optional<ProcTask> read_proc_task(std::uint32_t pid, std::uint32_t tid, WithCounters counters);

}  // namespace schedwhy
