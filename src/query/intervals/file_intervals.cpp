#include "query/intervals/file_intervals.hpp"

#include <unordered_map>

#include "analysis/totals/totals.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class IntervalDescriber : public Observer {
 public:
  IntervalDescriber(const TraceOutline& trace, const Selection& selection, const VisitInterval& visit)
      : trace_(trace),
        selection_(selection),
        visit_(visit),
        cores_(trace.info.cpu_slots),
        last_cpus_(trace.threads.size()) {}

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::context_switch) cores_[event.cpu].incoming = as_switch(event).next;
    if (event.kind == EventKind::loss_begin) cores_[event.cpu].incoming = kUnseen;
  }

  void on_core(CpuId cpu, ThreadId holder, Nanos /*start*/, Nanos end) {
    Core& core = cores_[cpu];
    for (Waiter& waiter : core.waiters) charge(waiter, holder, end);
    core.holder = std::exchange(core.incoming, kUnseen);
  }

  void on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
    if (!selection_.has_thread(id) || !trace_.info.sees.other_threads) return;
    Core& core = cores_[cpu];
    if (change > 0) return core.waiters.push_back({id, time});
    const auto waiter = std::ranges::find(core.waiters, id, &Waiter::id);
    if (waiter == core.waiters.end()) return;
    charge(*waiter, core.holder, time);
    core.waiters.erase(waiter);
  }

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (stopped_ || !selection_.has_thread(id)) return;
    DescribedInterval interval{{was.state, was.detail}, selection_.window.clip(was.since, end)};
    const ThreadId holder = take_longest_holder(id);
    if (was.state == State::running) last_cpus_[id] = was.cpu;
    if (interval.kind.is_unknown()) last_cpus_[id].reset();
    if (interval.range.length() == 0) return;

    interval.from_cpu = last_cpus_[id];
    if (was.state == State::running) {
      interval.to_cpu = was.cpu;
    } else if (cause != nullptr && cause->kind == EventKind::context_switch && as_switch(*cause).next == id) {
      interval.to_cpu = cause->cpu;
    }
    const bool woken = cause != nullptr && cause->kind == EventKind::waking;
    if (interval.kind.has_waker())
      interval.waker = !was.asleep() ? was.waker : woken ? cause->waker() : Waker();
    if (interval.kind.has_holder()) interval.holder = holder;
    stopped_ = !visit_(id, interval);
  }

  bool satisfied(Nanos /*time*/) const { return stopped_; }

 private:
  struct Waiter {
    ThreadId id = 0;
    Nanos since = 0;  // its wait before this time has been charged to a holder
  };
  struct Core {
    std::vector<Waiter> waiters;
    ThreadId holder = kUnseen;
    ThreadId incoming = kUnseen;  // who gets the core by the event that is under way
  };

  void charge(Waiter& waiter, ThreadId holder, Nanos time) {
    if (time <= waiter.since) return;
    held_[waiter.id].add(holder, time - waiter.since);
    waiter.since = time;
  }

  ThreadId take_longest_holder(ThreadId id) {
    const auto held = held_.extract(id);
    return held ? std::ranges::max(held.mapped().items(), {}, &SmallSums::Item::sum).key : kUnseen;
  }

  const TraceOutline& trace_;
  const Selection& selection_;
  const VisitInterval& visit_;
  bool stopped_ = false;
  std::vector<Core> cores_;
  std::vector<std::optional<CpuId>> last_cpus_;   // by id
  std::unordered_map<ThreadId, SmallSums> held_;  // by waiter, then by holder
};

}  // namespace

Result<> for_each_interval(const store::TraceFile& file, const Selection& selection,
                           const VisitInterval& visit) {
  IntervalDescriber describer(file.outline(), selection, visit);
  return replay(file, chunks_from(file, selection.window.start), describer);
}

}  // namespace schedwhy
