#include "report/stalls/chief_text.hpp"

#include <fmt/core.h>

#include "report/mention.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {
namespace {

// Who took the core or worked, for the whole of the chief group.
std::string chief_threads(const TraceOutline& trace, const Stall& stall) {
  if (!stall.chief.by) return "something unseen";
  return stall.chief_group.threads.threads > 1 ? threads_of_group(trace, stall.chief_group)
                                               : mention(trace.threads[*stall.chief.by]);
}

}  // namespace

std::string chief_cause_text(const TraceOutline& trace, const Stall& stall) {
  const ThreadId stalled = stall.thread;
  const Cause& cause = stall.chief;
  const std::string by = chief_threads(trace, stall);
  const Place* own = cause.place_of(stalled);
  if (cause.kind == CauseKind::deadlock) return "because of a deadlock";
  if (own != nullptr && own->peer && is_lock(own->object.kind)) {
    const bool is_inversion = cause.kind == CauseKind::core_taken && cause.by;
    return fmt::format("for {}, {} {}{}", object_phrase(own->object), held_by(*own),
                       mention(trace.threads[*own->peer]), is_inversion ? ", which " + by + " held up" : "");
  }
  if (own != nullptr && is_lock(own->object.kind) && cause.subject != stalled)
    return "for " + object_phrase(own->object);
  const std::string object = own != nullptr ? on_object(*own) : "";
  if (!cause.via.empty()) {
    const std::string first = mention(trace.threads[cause.via.front()]);
    return cause.kind == CauseKind::core_taken ? fmt::format("for {}, which {} held up", first, by)
                                               : "for " + first;
  }
  if (cause.via_cut && cause.kind != CauseKind::other_work) return "for other threads";
  if (own != nullptr && own->object.kind == ObjectKind::memory) return object.substr(1);
  switch (cause.kind) {
    case CauseKind::other_work: return "for " + by;
    case CauseKind::core_taken: return "by " + by;
    case CauseKind::throttled: return "by throttling";
    case CauseKind::interrupt: return cause.cpu ? "by interrupts" : "for an interrupt";
    case CauseKind::io: return "for I/O" + object;
    case CauseKind::timer:
      return own != nullptr && own->timed_out == true && own->object.kind != ObjectKind::timer &&
                     !object.empty()
                 ? object.substr(1) + ", until it timed out"
                 : "for a timer";
    case CauseKind::network: return "for the network" + object;
    case CauseKind::wakeup_delay:
      return cause.condition<DeepIdle>() != nullptr ? "by a wake-up from a deep idle state"
                                                    : "by a slow wake-up";
    case CauseKind::slow_core: return fmt::format("by {}", slow_core_phrase(*cause.condition<SlowCore>()));
    case CauseKind::steal: return "by the hypervisor";
    case CauseKind::spin: return "in a loop of its own";
    default: return !object.empty() ? object.substr(1) : "for something that the trace does not show";
  }
}

}  // namespace schedwhy
