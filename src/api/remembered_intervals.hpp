#pragma once

#include "analysis/live/live_model.hpp"
#include "api/vocabulary.hpp"

namespace schedwhy::api {

// The thread of that process that had the tid during `range`, or else the last to have had it.
std::optional<ThreadId> find_thread(const History& history, std::uint32_t pid, std::uint32_t tid,
                                    TimeRange range);

// They cover the range without gaps. What they point to is in the arena, so they outlast changes of the
// model.
std::vector<schedwhy_interval> remembered_intervals(const LiveModel& model, ThreadId id, TimeRange range,
                                                    Arena& arena);

}  // namespace schedwhy::api
