// The kernel throttles whole run queues. This file turns that into an event for each thread that is held
// back, so that no reader needs to know the cgroups' queues.
#include <algorithm>

#include "base/strings.hpp"
#include "decode/event_builder.hpp"

namespace schedwhy {

void EventBuilder::throttle_group(Nanos time, CpuId cpu, const std::string& cgroup, std::uint64_t key) {
  std::erase_if(throttles_, [key](const Throttle& throttle) { return throttle.key == key; });
  throttles_.push_back({ThrottleKind::quota, cpu, key, cgroup});
  review_queue(time, cpu);
}

void EventBuilder::unthrottle_group(Nanos time, CpuId cpu, std::uint64_t key) {
  const auto ended = [key](const Throttle& throttle) {
    return throttle.kind == ThrottleKind::quota && throttle.key == key;
  };
  if (std::erase_if(throttles_, ended) != 0) review_queue(time, cpu);
}

// The kernel's timer puts the thread back on its queue without a tracepoint, so the wake-up is made up here.
void EventBuilder::replenish(Nanos time, Tid tid) {
  const Slot& thread = slot(tid);
  if (thread.wait == Wait::yielded && !thread.ended)
    waking(std::max(time, batch_.watermark), thread.cpu, tid, thread.cpu, {WakerKind::timer, 0});
}

// Infers real-time and deadline throttling from a switch. A runnable real-time thread gives way to a normal
// one, or to idle, only when it has used up its runtime.
void EventBuilder::follow_throttles(const Event& event, Slot* leaving, const Slot* entering) {
  const bool ended = entering != nullptr &&
                     std::erase_if(throttles_, [&](const Throttle& throttle) {
                       // The stopper thread (migration/N) shows the highest real-time priority, but it has
                       // its own scheduling class, and runs even during a throttle.
                       const bool real_time_runs =
                           entering->priority.is_real_time() && entering->priority.kernel_priority() > 0;
                       return throttle.kind != ThrottleKind::quota &&
                              (throttle.key == entering->id || (throttle.kind == ThrottleKind::real_time &&
                                                                throttle.cpu == event.cpu && real_time_runs));
                     }) != 0;
  const bool began =
      leaving != nullptr && leaving->wait == Wait::queued && leaving->priority.is_real_time() &&
      (as_switch(event).next == kIdle || (entering != nullptr && entering->priority.is_normal()));
  if (began) {
    const bool deadline = leaving->priority.is_deadline();
    throttles_.push_back(
        {deadline ? ThrottleKind::deadline : ThrottleKind::real_time, event.cpu, leaving->id, {}});
  }
  if (began || ended) return review_queue(event.time, event.cpu);
  if (leaving != nullptr) review_wait(*leaving, event.time);
}

void EventBuilder::review_queue(Nanos time, CpuId cpu) {
  std::vector<std::pair<ThreadId, Tid>> waiting;
  for (const auto& [id, living] : living_) {
    const Slot& thread = slot(living.tid);
    if (thread.wait != Wait::none && thread.cpu == cpu) waiting.emplace_back(id, living.tid);
  }
  std::ranges::sort(waiting);
  for (const auto& [id, tid] : waiting) review_wait(slot(tid), time);
}

void EventBuilder::review_wait(Slot& thread, Nanos time) {
  if (thread.wait == Wait::none || thread.wait == Wait::yielded || thread.ended) return;
  const auto holding = std::ranges::find_if(throttles_, [&](const Throttle& throttle) {
    if (throttle.cpu != thread.cpu) return false;
    if (throttle.kind == ThrottleKind::deadline) return throttle.key == thread.id;
    if (throttle.kind == ThrottleKind::real_time)
      return thread.priority.is_real_time() && thread.priority.kernel_priority() >= 0;
    return !thread.priority.is_real_time() && !throttle.cgroup.empty() &&
           is_within(living_[thread.id].info.cgroup, throttle.cgroup);
  });
  const Wait wait = holding != throttles_.end() ? Wait::throttled : Wait::queued;
  if (std::exchange(thread.wait, wait) == wait) return;
  time = std::max(time, batch_.watermark);
  if (wait == Wait::queued) return emit(make_event(EventKind::unthrottle, time, thread.cpu, thread.id));
  Event event = make_throttle_event(time, thread.cpu, thread.id, holding->kind);
  batch_.attach_text(event, holding->cgroup);
  emit(event);
}

}  // namespace schedwhy
