#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

namespace schedwhy {

// What a source can see. A figure that needs anything else is null.
struct Sight {
  bool switches = false;  // without them there are sampled totals, and no intervals
  bool wakeups = false;
  bool migrations = false;     // every move, also between two runs
  bool other_threads = false;  // not only the targets
  bool iowait = false;
  bool throttling = false;

  bool operator==(const Sight&) const = default;
};

// What is known of a trace when it starts.
struct TraceInfo {
  std::string source;
  std::string clock = "monotonic";
  Sight sees;
  // Events from before this time only set the scene: they tell each thread's first state.
  Nanos start = 0;
  Nanos wall_clock_start = 0;   // the same moment, since the Unix epoch
  std::uint32_t cpu_slots = 0;  // one more than the highest number that a core can have
  CpuSet online;
  // By core, where they differ: its speed, with 1024 for the fastest and 0 for not known.
  std::vector<std::uint32_t> capacities;
  bool has_targets = false;
  std::string host;
  std::string kernel;
  std::string architecture;
  std::vector<std::string> command;

  bool operator==(const TraceInfo&) const = default;
};

struct EventCounts {
  std::int64_t switches = 0;
  std::int64_t lost_events = 0;
  std::int64_t uncounted_losses = 0;  // losses of unknown size, each of which is 1 in `lost_events`
  std::int64_t gaps = 0;
  std::int64_t late_events = 0;  // arrived after their moment had been written, and were moved to a later one

  EventCounts& operator+=(const EventCounts& other) {
    switches += other.switches;
    lost_events += other.lost_events;
    uncounted_losses += other.uncounted_losses;
    gaps += other.gaps;
    late_events += other.late_events;
    return *this;
  }
  bool operator==(const EventCounts&) const = default;
};

}  // namespace schedwhy
