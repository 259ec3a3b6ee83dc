#pragma once

#include "analysis/stalls/attribution.hpp"
#include "analysis/stalls/conditions.hpp"

namespace schedwhy {

// Gathers the facts about one stall from a history that may come in slices. The causes decide which waits get
// conditions, so a stall that spans several slices may need a second pass.
class StallAnalysis {
 public:
  // A cgroup's quota, as the runtime that it may use in each period. Both are 0 if it is not known.
  struct Limit {
    Nanos runtime = 0;
    Nanos period = 0;
  };

  StallAnalysis(ThreadId thread, TimeRange range, std::size_t most_chains = CauseTable::kMostChains);

  // Call it before each pass, until it is done.
  void begin_pass();
  // Takes the next slice. Attribution::advance says what it must hold.
  void read(const History& history, Nanos known_until);
  bool wants_more_of_pass() const { return phase_ == Phase::causes || phase_ == Phase::conditions; }
  bool done() const { return phase_ == Phase::done; }

  ThreadId thread() const { return thread_; }
  TimeRange range() const { return range_; }
  // Estimates its size in bytes.
  std::size_t memory() const;

  // The rest is valid once `done` is true.
  bool ended() const { return ended_; }
  const CauseTable& causes() const { return attribution_.causes(); }
  const RunSpeed& speed() const { return attribution_.speed(); }
  const DeepIdle& deep_idle() const { return attribution_.deep_idle(); }
  // The key is a link. Only some links get conditions.
  const std::map<std::size_t, WaitConditions>& conditions() const { return conditions_; }
  // Returns the quota behind the throttled cause at this place in the table.
  Limit limit(std::size_t place) const;

 private:
  enum class Phase : std::uint8_t { causes, between_passes, conditions, done };

  void take_causes(const History& history);
  void choose_waiters(const TraceOutline& trace);
  void add_waits(const History& history, std::span<const Attribution::Wait> waits);

  ThreadId thread_;
  TimeRange range_;
  Attribution attribution_;
  Phase phase_ = Phase::causes;
  bool had_waits_ = false;  // in the slices so far
  bool ended_ = true;
  std::map<std::size_t, WaitConditions> conditions_;
  std::map<std::size_t, Limit> limits_;
};

}  // namespace schedwhy
