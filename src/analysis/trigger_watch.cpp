#include "analysis/trigger_watch.hpp"

namespace schedwhy {

TriggerWatch::TriggerWatch(const TraceOutline& trace, const Selection& selection, Options options,
                           Listener& listener)
    : trace_(trace), selection_(selection), listener_(listener) {
  if (options.longer_than) {
    waits_.emplace(trace, selection, QueueWatch::Options{.longer_than = options.longer_than},
                   [this](const Notice& notice) { on_notice(notice); });
  }
}

void TriggerWatch::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  if (waits_) waits_->follow(threads, cores);
}

void TriggerWatch::pass_time(Nanos now) {
  if (waits_) waits_->pass_time(now);
}

void TriggerWatch::finish(Nanos end) {
  if (waits_) waits_->finish(end);
}

void TriggerWatch::on_event(const Event& event, const Batch& batch) {
  if (waits_) waits_->on_event(event, batch);
  // The program has asked for it, so no filter applies.
  if (event.kind == EventKind::mark && event.mark_kind() == MarkKind::trigger) {
    Trigger trigger = trigger_of(Trigger::Kind::mark, event.thread, {event.time, event.time});
    trigger.text = batch.texts[event.other];
    listener_.on_trigger(std::move(trigger));
  }
}

void TriggerWatch::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (waits_) waits_->on_interval(id, was, end, cause);
}

void TriggerWatch::on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
  if (waits_) waits_->on_queue(cpu, id, time, change);
}

void TriggerWatch::on_notice(const Notice& notice) {
  if (notice.kind == NoticeKind::still_queued) {
    Trigger trigger = trigger_of(Trigger::Kind::long_wait, notice.id,
                                 {notice.time - notice.length.value_or(0), notice.time});
    trigger.open = true;
    listener_.on_trigger(std::move(trigger));
  } else if (notice.kind == NoticeKind::resumed || notice.kind == NoticeKind::end_unknown) {
    listener_.on_wait_end(notice.id, notice.time, notice.why_unknown == Detail::gap);
  }
}

Trigger TriggerWatch::trigger_of(Trigger::Kind kind, ThreadId id, TimeRange stall) const {
  return {kind, stall.end, stall, false, id, trace_.threads[id], {}};
}

}  // namespace schedwhy
