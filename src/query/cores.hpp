#pragma once

#include <map>

#include "query/summary.hpp"

namespace schedwhy {

struct TimeOnCore {
  CpuId cpu = 0;
  Nanos running = 0;
};

struct CoreMoves {
  CpuId from = 0;
  CpuId to = 0;
  std::int64_t count = 0;
};

// Which cores a thread or a process used. If the user selected cores, only the time on those counts, and only
// the moves to or from them.
struct CoreUsage {
  std::vector<TimeOnCore> cores;           // by number
  std::vector<CoreMoves> moves;            // by the numbers of the two cores
  std::optional<Nanos> running;            // missing where the source cannot tell
  std::optional<std::int64_t> migrations;  // likewise
  Nanos unsampled = 0;                     // running time on no known core
};

// The answer to `cores` for one row of a summary. It is made on demand, since text shows few of the rows.
CoreUsage core_usage_of(const Summary& summary, const SummaryRow& row);

// What a thread did on one core.
struct UsageOfCore {
  Nanos running = 0;
  std::int64_t arrivals = 0;  // moves to this core
};
// For each selected core that the thread ran on or moved to.
std::map<CpuId, UsageOfCore> usage_by_core(const CoreUsage& usage, const Selection& selection);

}  // namespace schedwhy
