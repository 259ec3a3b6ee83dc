#pragma once

#include "query/sched/sched_events.hpp"

// The answer to `sched latency`: how long each thread waited for a core before its runs.

namespace schedwhy {

enum class LatencyKey : std::uint8_t { average, longest, switches, running, tid };

struct LatencyQuestion {
  bool per_thread = false;  // Otherwise the threads of one name share a row.
  std::vector<LatencyKey> order = {LatencyKey::average, LatencyKey::longest, LatencyKey::switches,
                                   LatencyKey::running};
};

struct LatencyRow {
  std::optional<Nanos> average() const { return delays > 0 ? std::optional(delay / delays) : std::nullopt; }

  SchedTask task;  // the first of its threads
  std::size_t threads = 0;
  Nanos running = 0;
  std::int64_t switches = 0;  // how often they came onto a core
  // The waits for a core that were seen from start to end. A source without wake-ups gives none, since its
  // waits after preemptions would pass for all of them.
  std::int64_t delays = 0;
  Nanos delay = 0;
  std::optional<TimeRange> longest;
};

struct Latencies {
  std::vector<LatencyRow> rows;  // the largest first
  Nanos running = 0;
  std::int64_t switches = 0;
};

// As in perf, a row without a switch is left out, also from the totals.
Result<Latencies> find_latencies(const store::TraceFile& file, const Selection& selection,
                                 const LatencyQuestion& question);

}  // namespace schedwhy
