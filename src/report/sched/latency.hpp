#pragma once

#include "query/sched/latency.hpp"
#include "render/output.hpp"

namespace schedwhy {

// The keys by perf's names for them.
Result<std::vector<LatencyKey>> parse_latency_keys(const std::vector<std::string>& names);

// The table of `perf sched latency`.
void write_latencies(Output& out, const Latencies& latencies);

}  // namespace schedwhy
