#include "api/vocabulary.hpp"

#include "event/names.hpp"
#include "render/escape.hpp"

namespace schedwhy::api {
namespace {

std::int32_t reason_to_wait(Detail detail) {
  switch (detail) {
    case Detail::preempted: return SCHEDWHY_REASON_PREEMPTED;
    case Detail::woken: return SCHEDWHY_REASON_WOKEN;
    case Detail::created: return SCHEDWHY_REASON_CREATED;
    case Detail::throttled: return SCHEDWHY_REASON_THROTTLED;
    case Detail::iowait: return SCHEDWHY_REASON_IOWAIT;
    default: return SCHEDWHY_REASON_NONE;
  }
}

schedwhy_actor make_actor(std::int32_t kind, const char* name) {
  return {sizeof(schedwhy_actor), kind, SCHEDWHY_UNKNOWN, SCHEDWHY_UNKNOWN, SCHEDWHY_UNKNOWN, name};
}

}  // namespace

IntervalKind interval_kind(State state, Detail detail) {
  switch (state) {
    case State::running: return {SCHEDWHY_STATE_RUNNING, SCHEDWHY_REASON_NONE};
    case State::queued: return {SCHEDWHY_STATE_QUEUED, reason_to_wait(detail)};
    case State::sleeping: return {SCHEDWHY_STATE_SLEEPING, SCHEDWHY_REASON_NONE};
    case State::blocked: return {SCHEDWHY_STATE_BLOCKED, reason_to_wait(detail)};
    case State::stopped: return {SCHEDWHY_STATE_STOPPED, SCHEDWHY_REASON_NONE};
    default: break;
  }
  if (detail == Detail::off_core) return {SCHEDWHY_STATE_WAITING, SCHEDWHY_REASON_NONE};
  const bool lost = detail == Detail::lost_events || detail == Detail::gap || detail == Detail::damaged;
  return lost ? kLost : kNoEvidence;
}

schedwhy_info make_info(const TraceInfo& trace, TimeRange range, std::int64_t lost_events,
                        const char* warnings) {
  const Sight& sees = trace.sees;
  const int bits = (sees.switches ? SCHEDWHY_SEES_SWITCHES : 0) | (sees.wakeups ? SCHEDWHY_SEES_WAKEUPS : 0) |
                   (sees.migrations ? SCHEDWHY_SEES_MIGRATIONS : 0) |
                   (sees.other_threads ? SCHEDWHY_SEES_OTHER_THREADS : 0) |
                   (sees.iowait ? SCHEDWHY_SEES_IOWAIT : 0) |
                   (sees.throttling ? SCHEDWHY_SEES_THROTTLING : 0);
  return {.size = sizeof(schedwhy_info),
          .sees = static_cast<std::uint32_t>(bits),
          .source = trace.source.c_str(),
          .warnings = warnings,
          .start_ns = range.start,
          .end_ns = range.end,
          .lost_events = sees.lacks_losses ? SCHEDWHY_UNKNOWN : lost_events};
}

void name_interval(schedwhy_interval& interval, const ThreadInfo& thread) {
  interval.pid = id_or_unknown(thread.pid);
  interval.tid = id_or_unknown(thread.tid);
  interval.name = thread.name.c_str();
}

Actor holder_as_actor(const TraceOutline& trace, ThreadId holder) {
  if (holder == kIdle) return make_actor(SCHEDWHY_ACTOR_IDLE, "idle");
  if (!is_thread(holder)) return std::nullopt;
  const ThreadInfo& thread = trace.threads[holder];
  schedwhy_actor actor = make_actor(SCHEDWHY_ACTOR_THREAD, thread.name.c_str());
  actor.pid = id_or_unknown(thread.pid);
  actor.tid = id_or_unknown(thread.tid);
  return actor;
}

Actor waker_as_actor(const TraceOutline& trace, Waker waker) {
  if (waker.kind == WakerKind::unknown) return std::nullopt;
  if (waker.kind == WakerKind::task) return holder_as_actor(trace, waker.id);
  if (waker.kind == WakerKind::timer) return make_actor(SCHEDWHY_ACTOR_TIMER, "timer");
  const bool soft = waker.kind == WakerKind::softirq;
  schedwhy_actor actor = soft ? make_actor(SCHEDWHY_ACTOR_SOFTIRQ, "softirq")
                              : make_actor(SCHEDWHY_ACTOR_INTERRUPT, "interrupt");
  if (waker.id == kUnknownInterrupt) return actor;
  actor.number = static_cast<std::int32_t>(waker.id);
  if (soft) {
    // The names are literals, so they end with a zero.
    if (const std::string_view name = softirq_name(waker.id); !name.empty()) actor.name = name.data();
    return actor;
  }
  const auto named = std::ranges::find(trace.info.interrupts, waker.id, &InterruptName::number);
  if (named != trace.info.interrupts.end()) actor.name = named->name.c_str();
  return actor;
}

const schedwhy_actor* keep_actor(Arena& arena, Actor actor) {
  if (!actor) return nullptr;
  actor->name = arena.text(actor->name);
  return arena.keep(*actor);
}

const schedwhy_remark* keep_remark(Arena& arena, std::string_view kind, std::string_view text) {
  return arena.keep(schedwhy_remark{0, arena.text(kind), arena.text(printable(text))});
}

bool has_waker(IntervalKind kind) {
  return kind.state >= SCHEDWHY_STATE_SLEEPING || kind.reason == SCHEDWHY_REASON_WOKEN ||
         kind.reason == SCHEDWHY_REASON_CREATED;
}

bool has_holder(IntervalKind kind) {
  return kind.state == SCHEDWHY_STATE_QUEUED && kind.reason != SCHEDWHY_REASON_THROTTLED;
}

}  // namespace schedwhy::api
