#pragma once

#include <functional>

#include "analysis/explain/cause_table.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// A stretch of one thread's time that is to be explained.
struct StallRequest {
  ThreadId thread = 0;
  TimeRange range;
  std::optional<JobContext> job = {};
};

// What bounds the memory of explaining. Only `chains` can change an answer.
struct ExplainLimits {
  // About 100,000 switches and 35 MB. Most stalls fit into one slice, and are then read only once.
  std::size_t slice_items = 1 << 19;
  // In bytes, for the stalls that are being analysed or that wait for their turn to be handed over.
  std::size_t analyses = 48 << 20;
  std::size_t chains = CauseTable::kMostChains;
};

using TakeStall = std::function<void(Stall& stall, std::size_t place)>;

// Hands over each stall in the order of the requests, and keeps none. Reads only the parts of the file that
// it needs.
Result<> explain_stalls(const store::TraceFile& file, std::span<const StallRequest> requests,
                        const TakeStall& take, const ExplainLimits& limits = {});

Result<Stall> explain_in_file(const store::TraceFile& file, ThreadId thread, TimeRange range,
                              std::optional<JobContext> job = {});

}  // namespace schedwhy
