#pragma once

#include <map>
#include <variant>

#include "analysis/stalls/history.hpp"

namespace schedwhy {

// Another core had nothing to do while `waiter` was queued.
struct IdleCore {
  ThreadId waiter = 0;
  CpuId cpu = 0;
  Nanos idle = 0;
  CpuSet allowed_by;  // the waiter's affinity, if that is known and has the core
};

// The waiter was not allowed to use the idle core.
struct RuledOutCore {
  ThreadId waiter = 0;
  CpuId cpu = 0;
  bool by_cpuset = false;  // otherwise by its affinity
  CpuSet allowed;
};

// More threads were runnable than the waiter had cores to use. The counts are averages over its waits.
struct Oversubscription {
  double runnable = 0;
  std::size_t cores = 0;
  bool confined = false;                              // the machine has more cores than those
  std::vector<std::pair<std::string, double>> names;  // the most frequent few, most first
  bool more_names = false;
};

// The stalled thread waited for a less urgent one, which a third kept off its core.
struct PriorityInversion {
  struct Party {
    ThreadId thread = 0;
    Priority priority;
  };
  Party stalled;
  Party awaited;
  Party rival;
};

// What was true during a wait for a core. It takes no time of its own.
using Condition = std::variant<IdleCore, RuledOutCore, Oversubscription, PriorityInversion>;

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
  void add_idle_core(std::vector<Condition>& conditions) const;
  void add_crowding(const TraceOutline& trace, std::vector<Condition>& conditions) const;

  ThreadId waiter_;
  Settings settings_;
  CpuSet cores_;  // that it may use
  Nanos waited_ = 0;
  std::map<CpuId, Nanos> idle_;
  std::map<ThreadId, Nanos> runnable_;  // on those cores
};

// Whether the priorities of the three make it one.
bool is_inversion(const PriorityInversion& parties);

}  // namespace schedwhy
