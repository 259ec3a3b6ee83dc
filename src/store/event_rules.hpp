#pragma once

#include "event/event.hpp"

// The rules that every event in a trace file must follow. They hold whether threads are named by ThreadId or
// by their place in a chunk.

namespace schedwhy::store {

// A newer version may have written kinds that this one does not know.
constexpr bool is_known(EventKind kind) { return static_cast<int>(kind) < kEventKinds; }
inline bool is_known(const Event& event) {
  return is_known(event.kind) && (event.kind != EventKind::mark || event.mark_kind() <= MarkKind::flow_end);
}

// A trace file has five bits for an event's detail.
inline bool is_storable(const Event& event) { return is_known(event) && event.detail < 1 << 5; }

inline bool can_hold_a_core(ThreadId holder) { return holder != kUnswitched && holder != kOffline; }

// Whether the cores and the thread of an event are possible for its kind. It is not for switches.
[[gnu::always_inline]] inline bool fits_its_kind(const Event& event, std::size_t cpu_slots) {
  if (event.kind == EventKind::migrate && event.other >= cpu_slots) return false;
  if (event.arg_is_cpu() && event.arg >= cpu_slots) return false;
  const bool is_interrupt =
      event.kind == EventKind::interrupt_begin || event.kind == EventKind::interrupt_end;
  if (is_interrupt && event.waker().kind == WakerKind::task) return false;
  // GCC would test two members with one wide load, which stalls on the narrow stores that have just set them.
  const ThreadId thread = event.thread;
  // An interrupt can write a marker while its core is idle.
  if (event.kind == EventKind::mark && thread == kIdle) return true;
  return !is_known(event.kind) || is_thread(thread) == event.is_about_thread();
}

}  // namespace schedwhy::store
