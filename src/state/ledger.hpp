#pragma once

#include <vector>

#include "state/observer.hpp"

namespace schedwhy {

// Holds each thread's and each core's open interval, and reports it when it ends. Time passes only through
// `close` and `hand_over`, which is why the intervals tile a lifetime whatever the events say.
template <class Observer>
class Ledger {
 public:
  Ledger(std::size_t cpu_slots, Observer& observer) : observer(observer), cores(cpu_slots) {}

  // Makes room for ids below `count`.
  void reserve_threads(std::size_t count) {
    if (count > threads.size()) threads.resize(count);
  }

  // Ends the thread's interval. `open` must follow. The first evidence of a thread is its birth.
  [[gnu::always_inline]] void close(ThreadId id, Nanos time, const Event* cause) {
    ThreadState& thread = threads[id];
    if (thread.state == State::absent) {
      thread.born = time;
    } else if (thread.state == State::dead) {
      // Only a source's mistake revives a thread. Its life then includes the time between.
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

  // Takes back what was believed of the open interval: all of it becomes unknown.
  void doubt(ThreadId id, Nanos time, Detail why) {
    ThreadState& thread = threads[id];
    if (thread.state == State::queued) observer.on_queue(thread.cpu, id, time, -1);
    if (thread.state == State::running && cores[thread.cpu].holder == id) cores[thread.cpu].holder = kUnseen;
    open(id, State::unknown, why);
    thread.early_wake = 0;
  }

  // Ends an interval that no event ends.
  void cut(ThreadId id, Nanos time) {
    if (threads[id].asleep() && threads[id].early_wake != 0) doubt(id, time, Detail::unsettled);
    close(id, time, nullptr);
    threads[id].early_wake = 0;
  }

  [[gnu::always_inline]] void hand_over(CpuId cpu, ThreadId next, Nanos time) {
    CoreState& core = cores[cpu];
    observer.on_core(cpu, core.holder == kUnswitched ? kUnseen : core.holder, core.since, time);
    core.holder = next;
    core.since = time;
  }

  // Ends everything that is still open. Nothing may follow.
  void finish(Nanos time) {
    for (std::size_t cpu = 0; cpu < cores.size(); ++cpu) hand_over(static_cast<CpuId>(cpu), kUnseen, time);
    for (ThreadId id = kFirstThread; id < threads.size(); ++id) {
      const ThreadState& thread = threads[id];
      if (thread.alive()) cut(id, time);
      if (thread.state != State::absent) observer.on_lifetime(id, thread.born, thread.since);
    }
  }

  Observer& observer;
  std::vector<ThreadState> threads;
  std::vector<CoreState> cores;
  int losing_cores = 0;
};

}  // namespace schedwhy
