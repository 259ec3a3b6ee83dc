#pragma once

#include "api/arena.hpp"
#include "api/split.hpp"
#include "event/checkpoint.hpp"
#include "event/trace_outline.hpp"

// The engine's words in those of the C interface, whose numbers must never change.

namespace schedwhy::api {

IntervalKind interval_kind(State state, Detail detail);
inline std::int32_t id_or_unknown(std::uint32_t id) {
  return id != 0 ? static_cast<std::int32_t>(id) : SCHEDWHY_UNKNOWN;
}

// The texts of these results stay where they are, in the arguments.
schedwhy_info make_info(const TraceInfo& trace, TimeRange range, std::int64_t lost_events,
                        const char* warnings);
void name_interval(schedwhy_interval& interval, const ThreadInfo& thread);

using Actor = std::optional<schedwhy_actor>;
// Nothing for what the source did not see.
Actor holder_as_actor(const TraceOutline& trace, ThreadId holder);
Actor waker_as_actor(const TraceOutline& trace, Waker waker);
// With a copy of its name. Null for nothing.
const schedwhy_actor* keep_actor(Arena& arena, Actor actor);

const schedwhy_remark* keep_remark(Arena& arena, std::string_view kind, std::string_view text);

// Whether an interval names a waker, and whether it names who held its core.
bool has_waker(IntervalKind kind);
bool has_holder(IntervalKind kind);

}  // namespace schedwhy::api
