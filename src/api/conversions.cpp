#include "api/conversions.hpp"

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

std::int32_t state_to_c(IntervalKind kind) {
  switch (kind.state) {
    case State::running: return SCHEDWHY_STATE_RUNNING;
    case State::queued: return SCHEDWHY_STATE_QUEUED;
    case State::sleeping: return SCHEDWHY_STATE_SLEEPING;
    case State::blocked: return SCHEDWHY_STATE_BLOCKED;
    case State::stopped: return SCHEDWHY_STATE_STOPPED;
    default: return kind.is_off_core() ? SCHEDWHY_STATE_WAITING : SCHEDWHY_STATE_UNKNOWN;
  }
}

std::int32_t reason_to_c(IntervalKind kind) {
  if (kind.is_unknown()) return kind.is_lost() ? SCHEDWHY_REASON_LOST : SCHEDWHY_REASON_NO_EVIDENCE;
  const bool has_reason = kind.state == State::queued || kind.state == State::blocked;
  return has_reason ? reason_to_wait(kind.detail) : SCHEDWHY_REASON_NONE;
}

std::int16_t basis_to_c(TimeSplit::Basis basis) {
  switch (basis) {
    case TimeSplit::Basis::counters: return SCHEDWHY_BASIS_TOTALS;
    case TimeSplit::Basis::switches: return SCHEDWHY_BASIS_SWITCHES;
    default: return SCHEDWHY_BASIS_WAKEUPS;
  }
}

}  // namespace

std::int32_t verdict_to_c(Verdict verdict) {
  switch (verdict) {
    case Verdict::own_code: return SCHEDWHY_VERDICT_OWN_WORK;
    case Verdict::scheduler: return SCHEDWHY_VERDICT_SCHEDULER;
    case Verdict::waiting: return SCHEDWHY_VERDICT_WAITING;
    case Verdict::hardware: return SCHEDWHY_VERDICT_HARDWARE;
    default: return SCHEDWHY_VERDICT_UNKNOWN;
  }
}

schedwhy_split split_to_c(const TimeSplit& split) {
  return {.size = sizeof(schedwhy_split),
          .basis = basis_to_c(split.basis),
          .verdict = static_cast<std::int16_t>(verdict_to_c(split.verdict())),
          .start_ns = split.range.start,
          .end_ns = split.range.end,
          .running_ns = split.running.value_or(SCHEDWHY_UNKNOWN),
          .preempted_ns = split.preempted.value_or(SCHEDWHY_UNKNOWN),
          .waiting_ns = split.waiting.value_or(SCHEDWHY_UNKNOWN),
          .wakeup_delay_ns = split.wakeup_delay.value_or(SCHEDWHY_UNKNOWN),
          .unknown_ns = split.unknown(),
          .voluntary = split.voluntary.value_or(SCHEDWHY_UNKNOWN),
          .involuntary = split.involuntary.value_or(SCHEDWHY_UNKNOWN),
          .migrations = split.migrations.value_or(SCHEDWHY_UNKNOWN),
          .lost_events = split.lost_events.value_or(SCHEDWHY_UNKNOWN)};
}

schedwhy_info make_info(const TraceInfo& trace, TimeRange range, std::optional<std::int64_t> lost_events,
                        const char* warnings) {
  const Sight& sees = trace.sees;
  const int bits = (sees.switches ? SCHEDWHY_SEES_SWITCHES : 0) | (sees.wakeups ? SCHEDWHY_SEES_WAKEUPS : 0) |
                   (sees.migrations ? SCHEDWHY_SEES_MIGRATIONS : 0) |
                   (sees.other_threads ? SCHEDWHY_SEES_OTHER_THREADS : 0) |
                   (sees.iowait ? SCHEDWHY_SEES_IOWAIT : 0) |
                   (sees.throttling ? SCHEDWHY_SEES_THROTTLING : 0) | (sees.sites ? SCHEDWHY_SEES_SITES : 0);
  return {.size = sizeof(schedwhy_info),
          .sees = static_cast<std::uint32_t>(bits),
          .source = trace.source.c_str(),
          .warnings = warnings,
          .start_ns = range.start,
          .end_ns = range.end,
          .lost_events = lost_events.value_or(SCHEDWHY_UNKNOWN)};
}

schedwhy_interval interval_to_c(const DescribedInterval& interval, const ThreadInfo& thread) {
  return {.size = sizeof(schedwhy_interval),
          .state = state_to_c(interval.kind),
          .reason = reason_to_c(interval.kind),
          .pid = id_or_unknown(thread.pid),
          .tid = id_or_unknown(thread.tid),
          .from_cpu = interval.from_cpu ? *interval.from_cpu : SCHEDWHY_UNKNOWN,
          .to_cpu = interval.to_cpu ? *interval.to_cpu : SCHEDWHY_UNKNOWN,
          .start_ns = interval.range.start,
          .end_ns = interval.range.end,
          .name = thread.name.c_str(),
          .by = nullptr,
          .waker = nullptr,
          .site = nullptr};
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

const schedwhy_actor* keep_thread(Arena& arena, const TraceOutline& trace, std::optional<ThreadId> id) {
  return keep_actor(arena, holder_as_actor(trace, id.value_or(kUnseen)));
}

const schedwhy_remark* keep_remark(Arena& arena, std::string_view kind, std::string_view text) {
  return arena.keep(schedwhy_remark{0, arena.text(kind), arena.text(printable(text))});
}

}  // namespace schedwhy::api
