#include "query/stalls/advice.hpp"

#include <sched.h>

#include "analysis/stalls/reserved_cores.hpp"
#include "query/stalls/core_speed.hpp"
#include "query/stalls/runtimes.hpp"
#include "query/stalls/stall.hpp"

namespace schedwhy {
namespace {

// A cause other than the chief one gets advice if it took a quarter of the stall.
constexpr Nanos kAdvisedShare = 4;
// The recorder is blamed only for a stall of which it took half.
constexpr Nanos kShareOfRecorder = 2;

// Priority inheritance exists only for mutexes, and passes on only a real-time priority.
bool inheritance_helps(const Cause& cause) {
  const auto* inversion = cause.condition<PriorityInversion>();
  if (inversion == nullptr || !inversion->stalled.priority.is_real_time() ||
      inversion->stalled.priority.level >= inversion->rival.priority.level)
    return false;
  return cause.places.size() > 1 &&
         std::all_of(cause.places.begin(), cause.places.end() - 1,
                     [](const Place& place) { return place.object.kind == ObjectKind::mutex; });
}

// Nice ranks threads only within one cgroup and one autogroup. A trace does not show autogroups, but the
// threads of one process share theirs.
bool nice_helps(const TraceOutline& trace, const Cause& cause) {
  const ThreadInfo& waiter = trace.threads[cause.subject];
  const ThreadInfo& rival = trace.threads[*cause.by];
  return waiter.process == rival.process && waiter.cgroup == rival.cgroup &&
         pool_of(waiter) != pool_of(rival) && cause.priority.is_normal() && cause.by_priority.is_normal() &&
         cause.priority.policy != SCHED_IDLE && cause.by_priority.level <= cause.priority.level;
}

std::optional<Remedy> against_rival(const TraceOutline& trace, const Cause& cause) {
  if (inheritance_helps(cause)) return Remedy::inherit_priority;
  if (cause.condition<RuledOutCore>() != nullptr) return Remedy::widen_affinity;
  // Nothing outranks a deadline thread, or one of the highest real-time priority.
  if (cause.by_priority.is_real_time() && cause.by_priority.kernel_priority() > 0)
    return Remedy::avoid_real_time_rival;
  // Many of the kernel's threads cannot be moved, and they often work for the thread that they hold up.
  if (trace.threads[*cause.by].kernel) return std::nullopt;
  if (cause.condition<Oversubscription>() != nullptr && cause.condition<IdleCore>() == nullptr)
    return Remedy::run_fewer_threads;
  if (nice_helps(trace, cause)) return Remedy::change_nice;
  if (trace.cpus.size() > reserved_cores(trace).size() + 1) return Remedy::separate_cores;
  return std::nullopt;
}

// `time` is that of the cause's whole group.
std::optional<Remedy> against_taken_core(const TraceOutline& trace, const Stall& stall, const Cause& cause,
                                         Nanos time) {
  if (!cause.by) return Remedy::record_other_threads;
  if (!trace.threads[*cause.by].recorder) return against_rival(trace, cause);
  const bool is_to_blame = kShareOfRecorder * time >= stall.range.length() && trace.cpus.size() > 1;
  return is_to_blame ? std::optional(Remedy::move_recorder) : std::nullopt;
}

Remedy against_throttling(ThrottleKind kind) {
  switch (kind) {
    case ThrottleKind::real_time: return Remedy::let_real_time_sleep;
    case ThrottleKind::deadline: return Remedy::raise_runtime;
    default: return Remedy::raise_quota;
  }
}

// The lock that the cause's subject held while another thread of the chain waited for it, or null.
const WaitObject* lock_of_subject(const Cause& cause) {
  const auto waiter = std::ranges::find_if(cause.places, [&cause](const Place& place) {
    return place.peer == cause.subject && place.thread != cause.subject;
  });
  return waiter != cause.places.end() && is_lock(waiter->object.kind) &&
                 waiter->object.kind != ObjectKind::kernel_lock
             ? &waiter->object
             : nullptr;
}

// The first thread of the chain that is in a program which was not recorded.
std::optional<ThreadId> first_outside_targets(const TraceOutline& trace, const Stall& stall,
                                              const Cause& cause) {
  if (!trace.info.sees.sites || !trace.threads[stall.thread].target) return std::nullopt;
  std::vector<ThreadId> chain = cause.via;
  if (cause.kind == CauseKind::other_work) chain.push_back(cause.subject);
  const auto found = std::ranges::find_if(chain, [&trace](ThreadId id) {
    const ThreadInfo& thread = trace.threads[id];
    return !thread.target && !thread.kernel && !thread.recorder && thread.pid != 0;
  });
  return found == chain.end() ? std::nullopt : std::optional(*found);
}

std::string function_of_subject(const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  if (place == nullptr || place->own_frames().empty()) return {};
  const StackFrame& frame = *place->own_frames().front();
  return frame.named ? frame.function : "";
}

bool has_profile(const Stall& stall) { return stall.code.ran && !stall.code.ran->empty(); }

std::optional<Remedy> against_own_work(const TraceOutline& trace, const Stall& stall, const Cause& cause) {
  if (!function_of_subject(cause).empty()) return Remedy::shorten_function;
  if (has_profile(stall)) return Remedy::read_profile;
  return trace.info.sampling.event.empty() ? std::optional(Remedy::profile) : std::nullopt;
}

// A runtime's own threads, which collect or compile, have no code that the user could shorten.
bool is_in_runtime(const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  return place != nullptr && !place->stack.empty() && !place->cut_short && place->own_frames().empty() &&
         std::ranges::all_of(place->stack, &StackFrame::named);
}

// These ask for a change to the code of the cause's subject.
std::optional<Remedy> against_code(const TraceOutline& trace, const Stall& stall, const Cause& cause) {
  if (trace.threads[cause.subject].kernel) return std::nullopt;
  const WaitObject* lock = lock_of_subject(cause);
  if (lock != nullptr && cause.kind != CauseKind::own_work)
    return lock->kind == ObjectKind::gil ? Remedy::release_gil : Remedy::shorten_lock;
  switch (cause.kind) {
    case CauseKind::own_work: return against_own_work(trace, stall, cause);
    case CauseKind::other_work:
      return is_in_runtime(cause) ? std::nullopt : std::optional(Remedy::shorten_work);
    case CauseKind::io: return Remedy::move_io;
    case CauseKind::timer: return Remedy::shorten_sleep;
    default: return std::nullopt;
  }
}

std::optional<Remedy> against_slow_core(const Cause& cause) {
  const auto* core = cause.condition<SlowCore>();
  if (core == nullptr) return std::nullopt;
  if (core->by_firmware) return core->run.firmware.for_voltage() ? Remedy::supply_power : Remedy::cool_board;
  return core->is_little || !is_below_own_top(core->run) ? Remedy::use_big_core : Remedy::raise_clock;
}

std::optional<Remedy> against_wakeup_delay(const Cause& cause, Nanos time) {
  const auto* idle = cause.condition<DeepIdle>();
  return idle != nullptr && 2 * idle->latency >= time ? std::optional(Remedy::limit_idle_states)
                                                      : std::nullopt;
}

std::optional<Remedy> remedy_for(const TraceOutline& trace, const Stall& stall, const Cause& cause,
                                 Nanos time) {
  const auto short_of_memory = std::ranges::find(cause.places, ObjectKind::memory,
                                                 [](const Place& place) { return place.object.kind; });
  if (short_of_memory != cause.places.end()) {
    const bool is_at_limit = short_of_memory->object.name.starts_with("cgroup ");
    return is_at_limit ? std::optional(Remedy::raise_memory_limit) : std::nullopt;
  }
  switch (cause.kind) {
    case CauseKind::own_work:
    case CauseKind::other_work:
    case CauseKind::io:
    case CauseKind::timer:
    case CauseKind::network: return against_code(trace, stall, cause);
    case CauseKind::slow_core: return against_slow_core(cause);
    case CauseKind::wakeup_delay: return against_wakeup_delay(cause, time);
    case CauseKind::spin: return Remedy::block_instead;
    case CauseKind::deadlock: return Remedy::order_locks;
    case CauseKind::core_taken: return against_taken_core(trace, stall, cause, time);
    case CauseKind::throttled: return against_throttling(cause.throttle);
    case CauseKind::unknown:
      if (cause.interval.detail == Detail::lost_events) return Remedy::enlarge_buffer;
      return trace.info.sees.wakeups ? std::nullopt : std::optional(Remedy::record_wakeups);
    default: return std::nullopt;
  }
}

void advise_on_names(const TraceOutline& trace, const Cause& cause, std::vector<Advice>& advice) {
  for (const Place& place : cause.places) {
    const std::optional<Remedy> remedy = remedy_for_nameless_code(trace, place);
    if (remedy && std::ranges::count(advice, *remedy, &Advice::remedy) == 0)
      advice.push_back({*remedy, place.thread});
  }
}

}  // namespace

std::vector<Advice> advise_on(const TraceOutline& trace, const Stall& stall) {
  std::vector<Advice> advice;
  const auto add = [&](const Cause& cause, Nanos time) {
    const std::optional<Remedy> remedy = remedy_for(trace, stall, cause, time);
    const auto* ruled_out = cause.condition<RuledOutCore>();
    if (remedy) {
      Advice& added = advice.emplace_back(Advice{*remedy, cause.subject, cause.by.value_or(0),
                                                 ruled_out != nullptr ? ruled_out->cpu : CpuId{0}});
      if (const WaitObject* lock = lock_of_subject(cause)) added.lock = *lock;
      added.function = function_of_subject(cause);
      if (remedy == Remedy::shorten_function && has_profile(stall)) advice.push_back({Remedy::read_profile});
    }
    if (const std::optional<ThreadId> outside = first_outside_targets(trace, stall, cause))
      advice.push_back({Remedy::record_both, *outside});
  };
  if (stall.causes.empty()) return advice;
  add(stall.chief, stall.chief_group.duration);
  for (const auto& [group, cause] : stall.summed) {
    if (kAdvisedShare * group.duration < stall.range.length()) break;
    if (cause.kind != stall.chief.kind && cause.kind != CauseKind::own_work) add(cause, group.duration);
  }
  advise_on_names(trace, stall.chief, advice);
  for (const auto& [group, cause] : stall.summed) {
    if (kAdvisedShare * group.duration >= stall.range.length()) advise_on_names(trace, cause, advice);
  }
  return advice;
}

}  // namespace schedwhy
