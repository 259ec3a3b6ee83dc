#pragma once

#include <schedwhy/schedwhy.h>

#include "api/arena.hpp"
#include "event/trace_outline.hpp"
#include "query/intervals/time_split.hpp"

// Turns the engine's small types into those of the C interface, whose numbers must never change.

namespace schedwhy::api {

inline std::int32_t id_or_unknown(std::uint32_t id) {
  return id != 0 ? static_cast<std::int32_t>(id) : SCHEDWHY_UNKNOWN;
}
std::int32_t verdict_to_c(Verdict verdict);
schedwhy_split split_to_c(const TimeSplit& split);

// The results of the next four point to the texts of their arguments, and do not copy them.
schedwhy_info make_info(const TraceInfo& trace, TimeRange range, std::optional<std::int64_t> lost_events,
                        const char* warnings);
// The holder and the waker are left to the caller.
schedwhy_interval interval_to_c(const DescribedInterval& interval, const ThreadInfo& thread);
using Actor = std::optional<schedwhy_actor>;
// These two return nothing for what the source did not see.
Actor holder_as_actor(const TraceOutline& trace, ThreadId holder);
Actor waker_as_actor(const TraceOutline& trace, Waker waker);

// These copy all their texts into the arena. The first two return null for no actor.
const schedwhy_actor* keep_actor(Arena& arena, Actor actor);
const schedwhy_actor* keep_thread(Arena& arena, const TraceOutline& trace, std::optional<ThreadId> id);
const schedwhy_remark* keep_remark(Arena& arena, std::string_view kind, std::string_view text);

}  // namespace schedwhy::api
