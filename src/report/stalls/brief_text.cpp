#include "report/stalls/brief_text.hpp"

#include <fmt/core.h>

#include "event/names.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/namesakes.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {
namespace {

std::string cause_in_few_words(const TraceOutline& trace, const CauseGroup& group, const Cause& cause) {
  if (cause.via_cut && cause.via.empty() && !cause.by) return "waited for other threads";
  const std::string by = !cause.by                   ? "something unseen"
                         : group.threads.threads > 1 ? threads_of_group(trace, group)
                                                     : label(trace.threads, *cause.by);
  const std::string core = cause.cpu ? fmt::format("core {}", *cause.cpu) : "its core";
  switch (cause.kind) {
    case CauseKind::own_work: return "its own work";
    case CauseKind::other_work: return "waited for " + by;
    case CauseKind::core_taken: return by + " had " + core;
    case CauseKind::throttled: return cause.cgroup.empty() ? "throttled" : "CPU quota of " + cause.cgroup;
    case CauseKind::interrupt: return "interrupts";
    case CauseKind::io: return "I/O";
    case CauseKind::timer: return "a timer";
    case CauseKind::network: return "the network";
    case CauseKind::wakeup_delay: return core + " was slow to wake";
    case CauseKind::slow_core: return std::string(slow_core_phrase(*cause.condition<SlowCore>()));
    case CauseKind::steal: return "the hypervisor had " + core;
    case CauseKind::spin: return "spun or yielded";
    case CauseKind::deadlock: return "a deadlock";
    default: return "not seen";
  }
}

}  // namespace

std::string brief_cause_text(const TraceOutline& trace, const Stall& stall) {
  if (stall.causes.empty()) return "not seen";
  const Cause& cause = stall.chief;
  std::string text =
      (cause.inferred ? "probably " : "") + cause_in_few_words(trace, stall.chief_group, cause);
  const Place* own = cause.place_of(stall.thread);
  if (!cause.via.empty()) {
    const ThreadId first =
        own != nullptr && own->peer && is_lock(own->object.kind) ? *own->peer : cause.via.front();
    if (first == cause.via.front() || cause.kind != CauseKind::other_work || first != cause.by)
      text = "via " + distinct_name(trace, stall, first) + ": " + text;
  }
  if (own != nullptr && (is_lock(own->object.kind) || !own->object.name.empty()))
    text = object_phrase(own->object) + ", " + text;
  const double share =
      static_cast<double>(stall.chief_group.duration) / static_cast<double>(stall.range.length());
  return stall.chief_is_nearly_all(stall.range.length()) ? text
                                                         : text + fmt::format(", {:.0f}%", 100 * share);
}

}  // namespace schedwhy
