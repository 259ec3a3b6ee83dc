#pragma once

#include <map>

#include "analysis/explain/stall.hpp"
#include "analysis/history.hpp"

namespace schedwhy {

// What the other cores and threads were doing during one thread's waits for a core.
class WaitConditions {
 public:
  // `settings` are the waiter's at the end of its last wait.
  WaitConditions(const TraceOutline& trace, ThreadId waiter, Settings settings);

  // Some more of the waits, in time order. `history` must hold all that overlaps them.
  void add(const History& history, std::span<const TimeRange> waits);

  std::vector<Condition> conditions(const TraceOutline& trace) const;
  // Roughly, in bytes.
  std::size_t memory() const;

 private:
  bool allows(CpuId cpu) const { return settings_.affinity.empty() || settings_.affinity.contains(cpu); }
  void add_idle_core(const TraceOutline& trace, std::vector<Condition>& conditions) const;
  void add_crowding(const TraceOutline& trace, std::vector<Condition>& conditions) const;

  ThreadId waiter_;
  Settings settings_;
  CpuSet cores_;  // that it may use
  Nanos waited_ = 0;
  std::map<CpuId, Nanos> idle_;
  std::map<ThreadId, Nanos> runnable_;  // on those cores
};

// The cause is that `by` kept the last thread of `via` off its core.
std::optional<Condition> find_inversion(const TraceOutline& trace, ThreadId stalled,
                                        Priority stalled_priority, const Cause& cause);

}  // namespace schedwhy
