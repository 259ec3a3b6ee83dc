#pragma once

#include "analysis/explain/stall.hpp"
#include "analysis/history.hpp"

namespace schedwhy {

// What the other cores were doing during these waits of one thread, which come in time order.
std::vector<Condition> conditions_of_waits(const History& history, ThreadId waiter,
                                           std::span<const History::Queue> waits);

// The cause is that `by` kept the last thread of `via` off its core.
std::optional<Condition> find_inversion(const TraceOutline& trace, ThreadId stalled,
                                        Priority stalled_priority, const Cause& cause);

}  // namespace schedwhy
