#include "api/interval_lister.hpp"

namespace schedwhy::api {

IntervalLister::IntervalLister(const TraceOutline& trace, const Selection& selection,
                               schedwhy_interval_fn visit, void* user)
    : trace_(trace),
      selection_(selection),
      visit_(visit),
      user_(user),
      lanes_(trace.info.cpu_slots),
      last_cpus_(trace.threads.size(), SCHEDWHY_UNKNOWN) {}

void IntervalLister::on_event(const Event& event, const Batch& /*batch*/) {
  if (event.kind == EventKind::context_switch) lanes_[event.cpu].incoming = as_switch(event).next;
  if (event.kind == EventKind::loss_begin) lanes_[event.cpu].incoming = kUnseen;
}

void IntervalLister::credit(Waiter& waiter, ThreadId holder, Nanos time) {
  if (time > waiter.since) held_[waiter.id].add(holder, time - std::exchange(waiter.since, time));
}

void IntervalLister::on_core(CpuId cpu, ThreadId holder, Nanos /*start*/, Nanos end) {
  Lane& lane = lanes_[cpu];
  for (Waiter& waiter : lane.waiters) credit(waiter, holder, end);
  lane.holder = std::exchange(lane.incoming, kUnseen);
}

void IntervalLister::on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
  if (!selection_.has_thread(id) || !trace_.info.sees.other_threads) return;
  Lane& lane = lanes_[cpu];
  if (change > 0) return lane.waiters.push_back({id, time});
  const auto waiter = std::ranges::find(lane.waiters, id, &Waiter::id);
  if (waiter == lane.waiters.end()) return;
  credit(*waiter, lane.holder, time);
  lane.waiters.erase(waiter);
}

ThreadId IntervalLister::take_longest_holder(ThreadId id) {
  const auto held = held_.extract(id);
  return held ? std::ranges::max(held.mapped().items(), {}, &SmallSums::Item::sum).key : kUnseen;
}

void IntervalLister::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (stopped_ || !selection_.has_thread(id)) return;
  const IntervalKind kind = interval_kind(was.state, was.detail);
  const ThreadId holder = take_longest_holder(id);
  if (was.state == State::running) last_cpus_[id] = was.cpu;
  if (kind.state == SCHEDWHY_STATE_UNKNOWN) last_cpus_[id] = SCHEDWHY_UNKNOWN;
  schedwhy_interval interval = make_interval(kind, selection_.window.clip(was.since, end));
  if (interval.start_ns == interval.end_ns) return;

  name_interval(interval, trace_.threads[id]);
  interval.from_cpu = last_cpus_[id];
  if (was.state == State::running) {
    interval.to_cpu = was.cpu;
  } else if (cause != nullptr && cause->kind == EventKind::context_switch && as_switch(*cause).next == id) {
    interval.to_cpu = cause->cpu;
  }
  const bool woken = cause != nullptr && cause->kind == EventKind::waking;
  const Waker waker = !was.asleep() ? was.waker : woken ? cause->waker() : Waker();
  const Actor woken_by = has_waker(kind) ? waker_as_actor(trace_, waker) : std::nullopt;
  const Actor held_by = has_holder(kind) ? holder_as_actor(trace_, holder) : std::nullopt;
  interval.waker = woken_by ? &*woken_by : nullptr;
  interval.by = held_by ? &*held_by : nullptr;
  stopped_ = visit_(&interval, user_) != 0;
}

}  // namespace schedwhy::api
