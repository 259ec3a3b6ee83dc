#pragma once

#include <algorithm>
#include <optional>

#include "event/event.hpp"

// Makes each kind of event from named values. The caller adds a note, a text or values with the Batch's
// `attach_` methods.

namespace schedwhy {

// For the kinds that have no fields of their own.
inline Event make_event(EventKind kind, Nanos time, CpuId cpu, ThreadId thread = 0) {
  return {time, kind, 0, cpu, thread};
}

// `reason` is a SwitchReason, plus kWakeUnderWay where that applies.
[[gnu::always_inline]] inline Event make_switch_event(Nanos time, CpuId cpu, ThreadId prev, ThreadId next,
                                                      std::uint8_t reason = 0,
                                                      WaitCall call = WaitCall::unknown) {
  return {time, EventKind::context_switch, reason, cpu, prev, next, static_cast<std::uint32_t>(call)};
}

[[gnu::always_inline]] inline Event make_waking_event(Nanos time, CpuId cpu, ThreadId thread, CpuId last_cpu,
                                                      Waker waker) {
  return {time, EventKind::waking, static_cast<std::uint8_t>(waker.kind), cpu, thread, waker.id, last_cpu};
}

inline Event make_wakeup_event(Nanos time, CpuId cpu, ThreadId thread, CpuId target_cpu) {
  return {time, EventKind::wakeup, 0, cpu, thread, 0, target_cpu};
}

inline Event make_wake_new_event(Nanos time, CpuId cpu, ThreadId thread, CpuId target_cpu, ThreadId parent) {
  return {time, EventKind::wake_new, 0, cpu, thread, parent, target_cpu};
}

inline Event make_migration_event(Nanos time, CpuId cpu, ThreadId thread, CpuId from, CpuId to) {
  return {time, EventKind::migrate, 0, cpu, thread, from, to};
}

inline Event make_priority_event(Nanos time, CpuId cpu, ThreadId thread, Priority priority) {
  return {time, EventKind::priority, 0, cpu, thread, 0, priority.packed()};
}

// A loss whose count the kernel did not give counts as one event.
inline Event make_loss_end_event(Nanos time, CpuId cpu, std::optional<std::uint32_t> count) {
  return {time, EventKind::loss_end, count ? std::uint8_t{0} : kUncounted, cpu, 0, 0, count.value_or(1)};
}

inline Event make_unplaced_loss_event(Nanos time, std::uint32_t count) {
  return {time, EventKind::loss_end, kUnplaced, 0, 0, 0, count};
}

// `kind` is marks_lost, samples_lost or stacks_dropped.
inline Event make_lost_count_event(EventKind kind, Nanos time, std::uint32_t count) {
  return {time, kind, 0, 0, 0, 0, count};
}

inline Event make_faults_event(Nanos time, CpuId cpu, ThreadId thread, FaultsPayload faults) {
  return {time, EventKind::faults, 0, cpu, thread, faults.major, faults.minor};
}

inline Event make_found_event(Nanos time, CpuId cpu, ThreadId thread, bool older_than_trace) {
  return {time, EventKind::found, older_than_trace, cpu, thread};
}

inline Event make_fork_event(Nanos time, CpuId cpu, ThreadId child, ThreadId parent) {
  return {time, EventKind::fork, 0, cpu, child, parent};
}

// The age is rounded up to milliseconds, so that only counters read at the exit itself have an age of 0.
inline Event make_exit_event(Nanos time, CpuId cpu, ThreadId thread, Nanos counters_age) {
  return {time,   EventKind::exit,
          0,      cpu,
          thread, static_cast<std::uint32_t>((counters_age + kMillisecond - 1) / kMillisecond)};
}

// A detail that a snapshot cannot hold for this state is left out.
inline Event make_snapshot_event(Nanos time, CpuId cpu, ThreadId thread, State state, Detail detail) {
  std::uint32_t code = 0;
  if (state == State::queued) {
    if (is_queue_reason(detail)) code = kQueueDetailGiven + static_cast<std::uint32_t>(detail);
  } else if (state != State::running) {
    if (detail == Detail::iowait) code = kSnapshotIowait;
    if (detail == Detail::off_core) code = static_cast<std::uint32_t>(Unseeable::off_core);
    if (detail == Detail::hidden) code = static_cast<std::uint32_t>(Unseeable::hidden);
  }
  return {time, EventKind::snapshot, static_cast<std::uint8_t>(state), cpu, thread, code};
}

inline Event make_mark_event(Nanos time, CpuId cpu, ThreadId thread, MarkKind kind, MarkOrigin origin) {
  return {time, EventKind::mark, mark_detail(kind, origin), cpu, thread};
}

inline Event make_throttle_event(Nanos time, CpuId cpu, ThreadId thread, ThrottleKind kind) {
  return {time, EventKind::throttle, static_cast<std::uint8_t>(kind), cpu, thread};
}

inline Event make_interrupt_event(Nanos time, CpuId cpu, Waker which, bool begins) {
  return {time,
          begins ? EventKind::interrupt_begin : EventKind::interrupt_end,
          static_cast<std::uint8_t>(which.kind),
          cpu,
          0,
          which.id};
}

inline Event make_steal_event(Nanos time, CpuId cpu, Nanos covered, Nanos stolen) {
  const auto in_microseconds = [](Nanos length) {
    return static_cast<std::uint32_t>(std::clamp<Nanos>(length / kMicrosecond, 0, UINT32_MAX));
  };
  return {time, EventKind::steal, 0, cpu, 0, in_microseconds(covered), in_microseconds(stolen)};
}

inline Event make_frequency_event(Nanos time, CpuId cpu, FrequencyPayload clock) {
  return {time, EventKind::frequency, static_cast<std::uint8_t>(clock.origin), cpu, 0, 0, clock.frequency};
}

inline Event make_idle_exit_event(Nanos time, CpuId cpu, IdleExit exit) {
  return {time, EventKind::idle_exit, exit.state, cpu, 0, exit.latency_us};
}

inline Event make_firmware_event(Nanos time, FirmwarePayload sample) {
  return {time, EventKind::firmware, 0, 0, 0, sample.frequency, sample.flags.bits};
}

// `flags` holds any of kLeavingCore, kStackCutShort and kCoreUnseen.
inline Event make_sample_event(Nanos time, CpuId cpu, ThreadId thread, std::uint32_t stack,
                               std::uint32_t weight, std::uint8_t flags) {
  return {time, EventKind::sample, flags, cpu, thread, stack, weight};
}

inline Event make_wait_site_event(Nanos time, CpuId cpu, ThreadId thread, SiteId site,
                                  ThreadId holder = kIdle, bool inferred = false) {
  return {time, EventKind::wait_site, inferred, cpu, thread, holder, site << kSiteShift};
}

inline Event make_run_sample_event(Nanos time, CpuId cpu, ThreadId thread, SiteId site, Nanos covered,
                                   bool spins) {
  const auto microseconds =
      static_cast<std::uint32_t>(std::clamp<Nanos>(covered / kMicrosecond, 0, UINT32_MAX));
  return {time, EventKind::run_sample, spins, cpu, thread, microseconds, site << kSiteShift};
}

inline Event make_wake_sample_event(Nanos time, CpuId cpu, ThreadId waker, ThreadId woken, SiteId site) {
  return {time, EventKind::wake_sample, 0, cpu, waker, woken, site << kSiteShift};
}

inline void set_sample_stack(Event& event, std::uint32_t stack) {
  assert(event.kind == EventKind::sample);
  event.other = stack;
}

// This also takes away the site.
inline void set_wait_call(Event& event, WaitCall call) {
  assert(event.kind == EventKind::context_switch);
  event.arg = static_cast<std::uint32_t>(call);
}

}  // namespace schedwhy
