#pragma once

#include <map>
#include <variant>

#include "analysis/stalls/attribution.hpp"

namespace schedwhy {

// Another core had nothing to do while `waiter` was queued. A reserved core does not count.
struct IdleCore {
  ThreadId waiter = 0;
  CpuId cpu = 0;
  Nanos idle = 0;
  CpuSet allowed_by;  // the waiter's affinity, if that is known and includes the core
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
  bool more_names = false;                            // some names were left out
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

// The stalled thread ran on a core that was slower than it can be, or than in a typical job.
struct SlowCore {
  RunSpeed run;
  std::optional<RunSpeed> typical;  // Set if the run is held against that, and not against full speed.
  bool is_little = false;
  bool has_slow_clock = false;
  bool by_firmware = false;
};

// A fact that held during a cause. Unlike a cause, it accounts for no time.
using Condition =
    std::variant<IdleCore, RuledOutCore, Oversubscription, PriorityInversion, SlowCore, DeepIdle>;

// What the other cores and threads were doing during one thread's waits for a core.
class WaitConditions {
 public:
  // `settings` are the waiter's at the end of its last wait.
  WaitConditions(const TraceOutline& trace, ThreadId waiter, Settings settings);

  // Adds more of the waits, in time order. `history` must hold everything that overlaps them.
  void add(const History& history, std::span<const TimeRange> waits);

  std::vector<Condition> conditions(const TraceOutline& trace) const;
  // Estimates its size in bytes.
  std::size_t memory() const;

 private:
  bool allows(CpuId cpu) const { return settings_.affinity.empty() || settings_.affinity.contains(cpu); }
  void add_idle_core(std::vector<Condition>& conditions) const;
  void add_crowding(const TraceOutline& trace, std::vector<Condition>& conditions) const;

  ThreadId waiter_;
  Settings settings_;
  CpuSet cores_;  // those that the waiter may use
  CpuSet reserved_;
  Nanos waited_ = 0;
  std::map<CpuId, Nanos> idle_;
  std::map<ThreadId, Nanos> runnable_;  // on those cores
};

// Whether the priorities of the three threads really are inverted.
bool is_inversion(const PriorityInversion& parties);

}  // namespace schedwhy
