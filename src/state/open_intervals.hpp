#pragma once

#include <vector>

#include "state/observer.hpp"

namespace schedwhy {

// Holds the open interval of each thread and core, and reports it when it ends. Only `close` and
// `change_holder` move time forward. So the intervals cover a lifetime without gaps or overlaps, whatever the
// events say.
template <class Observer>
class OpenIntervals {
 public:
  OpenIntervals(std::size_t cpu_slots, Observer& observer) : observer(observer), cores(cpu_slots) {
    // An observer with this method may look at the present state of any thread.
    if constexpr (requires { observer.see_states(threads); }) observer.see_states(threads);
  }

  // Makes room for ids below `count`.
  void reserve_threads(std::size_t count) {
    if (count > threads.size()) threads.resize(count);
  }

  // Ends the thread's interval. `open` must follow. The first call for a thread counts as its birth.
  [[gnu::always_inline]] void close(ThreadId id, Nanos time, const Event* cause) {
    ThreadState& thread = threads[id];
    if (thread.state == State::absent) {
      thread.born = time;
    } else if (thread.state == State::dead) {
      // Only a mistake of the source brings a dead thread back. The time in between becomes unknown.
      open(id, State::unknown, Detail::gap);
      observer.on_interval(id, thread, time, cause);
    } else {
      if (thread.state == State::queued) observer.on_queue(thread.cpu, id, time, -1);
      observer.on_interval(id, thread, time, cause);
    }
    thread.since = time;
  }

  void open(ThreadId id, State state, Detail detail) {
    threads[id].state = state;
    threads[id].detail = detail;
  }

  [[gnu::always_inline]] void open_queued(ThreadId id, CpuId cpu, Detail detail, Waker waker) {
    open(id, State::queued, detail);
    threads[id].cpu = cpu;
    threads[id].waker = waker;
    threads[id].released = 0;
    observer.on_queue(cpu, id, threads[id].since, +1);
  }

  // Makes the whole open interval unknown, because an event has contradicted it.
  void make_unknown(ThreadId id, Nanos time, Detail why) {
    ThreadState& thread = threads[id];
    if (thread.state == State::queued) observer.on_queue(thread.cpu, id, time, -1);
    if (thread.state == State::running && cores[thread.cpu].holder == id) cores[thread.cpu].holder = kUnseen;
    open(id, State::unknown, why);
    thread.early_wake = 0;
  }

  // Ends an interval for a reason other than an event, such as the end of the trace.
  void cut(ThreadId id, Nanos time) {
    if (threads[id].asleep() && threads[id].early_wake != 0) make_unknown(id, time, Detail::unsettled);
    close(id, time, nullptr);
    threads[id].early_wake = 0;
  }

  // Ends the core's interval, and begins one with `next` as its holder.
  [[gnu::always_inline]] void change_holder(CpuId cpu, ThreadId next, Nanos time) {
    CoreState& core = cores[cpu];
    observer.on_core(cpu, core.holder == kUnswitched ? kUnseen : core.holder, core.since, time);
    core.holder = next;
    core.since = time;
  }

  // Ends everything that is still open. Nothing may follow.
  void finish(Nanos time) {
    for (std::size_t cpu = 0; cpu < cores.size(); ++cpu)
      change_holder(static_cast<CpuId>(cpu), kUnseen, time);
    for (ThreadId id = kFirstThread; id < threads.size(); ++id) {
      const ThreadState& thread = threads[id];
      if (thread.alive()) cut(id, time);
      if (thread.state != State::absent) observer.on_lifetime(id, thread.born, thread.since);
    }
  }

  Observer& observer;
  std::vector<ThreadState> threads;
  std::vector<CoreState> cores;
  int losing_cores = 0;  // how many cores are losing events now
};

}  // namespace schedwhy
