#pragma once

#include "state/open_intervals.hpp"

namespace schedwhy {

// Applies events to the states of threads and cores. docs/states.md gives the rules in words.
template <class Observer>
class Tracker : public OpenIntervals<Observer> {
  using Base = OpenIntervals<Observer>;

 public:
  using Base::Base;
  using Base::close, Base::open, Base::open_queued, Base::make_unknown, Base::cut, Base::change_holder;
  using Base::observer, Base::threads, Base::cores, Base::losing_cores;

  // Two events this close may come from kernel paths that raced. A race lasts microseconds, but a virtual
  // core can stall in the middle of one.
  static constexpr Nanos kRaceWindow = kMillisecond;

  // Ids must be below the count given to reserve_threads, and cores below `cpu_slots`.
  void apply(const Batch& batch) {
    for (const Event& event : batch.events) {
      observer.on_event(event, batch);
      if (event.kind == EventKind::context_switch) {
        on_switch(event);
      } else if (event.kind == EventKind::waking) {
        on_waking(event);
      } else {
        on_other(event, batch);
      }
    }
  }

 private:
  [[gnu::always_inline]] void on_switch(const Event& event) {
    const CoreState& core = cores[event.cpu];
    if (core.holder != event.thread || core.losing) [[unlikely]] {
      if (core.losing) {
        if (is_thread(event.thread) && event.reason() == SwitchReason::exit) on_gone(event);
        return;
      }
      reconcile_core(event);
    }
    change_holder(event.cpu, kUnseen, event.time);
    if (is_thread(event.thread)) leave_core(event);
    if (is_thread(as_switch(event).next)) enter_core(event);
    cores[event.cpu].holder = as_switch(event).next;
  }

  // Handles a switch that takes off a thread other than the believed holder of the core.
  [[gnu::noinline]] void reconcile_core(const Event& event) {
    CoreState& core = cores[event.cpu];
    const ThreadId prev = event.thread;
    if (core.holder == kOffline && !is_thread(prev)) return;  // the core is online again
    if (core.holder == kUnswitched && !is_thread(prev)) {
      core.holder = prev;
      return;
    }
    if (core.holder == kUnswitched && threads[prev].state == State::unknown &&
        threads[prev].since <= core.since) {
      return run_since_core_began(prev, event.cpu);
    }
    bool contradiction = evict_holder(event.cpu, event.time);
    if (is_thread(prev) && has_known_place(threads[prev])) {
      make_unknown(prev, event.time, Detail::gap);
      contradiction = true;
    }
    if (contradiction) observer.on_gap(event);
  }

  // The core has had no switch since its events began, so the thread has been on it all that time.
  void run_since_core_began(ThreadId id, CpuId cpu) {
    close(id, cores[cpu].since, nullptr);
    start_running(id, cpu, Detail::none, 0);
    cores[cpu].holder = id;
  }

  // Whether it is known either which core the thread is on, or that it is on none.
  static bool has_known_place(const ThreadState& thread) {
    return thread.alive() && (thread.state != State::unknown || thread.detail == Detail::off_core);
  }

  // Makes the core's holder unknown. Returns whether it was known before.
  bool evict_holder(CpuId cpu, Nanos time) {
    const ThreadId holder = cores[cpu].holder;
    if (is_thread(holder)) make_unknown(holder, time, Detail::gap);
    cores[cpu].holder = kUnseen;
    return holder == kIdle || is_thread(holder);
  }

  [[gnu::always_inline]] void leave_core(const Event& event) {
    const ThreadId id = event.thread;
    ThreadState& thread = threads[id];
    close(id, event.time, &event);
    thread.cpu = event.cpu;
    const SwitchReason reason = event.reason();
    if (losing_cores > 0 && reason != SwitchReason::exit) [[unlikely]] {
      open(id, State::unknown, Detail::lost_events);
    } else if (reason == SwitchReason::preempted) {
      open_queued(id, event.cpu, Detail::preempted, {});
    } else {
      open_wait(id, reason);
    }
    set_wait(thread, as_switch(event).call, event.site());
    if (thread.early_wake == 0) [[likely]]
      return;

    // A wake-up came while the thread still ran. It either cancelled an earlier attempt to sleep, or ends
    // this one. The thread's next event shows which.
    if (!thread.asleep() || event.time - thread.early_wake > kRaceWindow) {
      thread.early_wake = 0;
    } else if (as_switch(event).wake_under_way) {
      accept_early_wake(id, event.time);
    }
  }

  [[gnu::always_inline]] static void set_wait(ThreadState& thread, WaitCall call, SiteId site) {
    thread.call = call;
    thread.site = site;
    thread.holder = kIdle;
    thread.site_inferred = false;
  }

  static void on_wait_site(const Event& event, ThreadState& thread) {
    if (!thread.waits_at_site()) return;
    if (event.site() != kNoSite) {
      thread.site = event.site();
      thread.site_inferred = as_wait_site(event).inferred;
    }
    if (is_thread(as_wait_site(event).holder)) thread.holder = as_wait_site(event).holder;
  }

  [[gnu::always_inline]] void open_wait(ThreadId id, SwitchReason reason) {
    switch (reason) {
      case SwitchReason::yield:
      case SwitchReason::sleep: return open(id, State::sleeping, Detail::none);
      case SwitchReason::block: return open(id, State::blocked, Detail::none);
      case SwitchReason::iowait: return open(id, State::blocked, Detail::iowait);
      case SwitchReason::stop: return open(id, State::stopped, Detail::none);
      case SwitchReason::exit: return open(id, State::dead, Detail::none);
      default: return open(id, State::unknown, Detail::off_core);
    }
  }

  // The early wake-up did end this sleep, so the thread has been queued since it left its core.
  void accept_early_wake(ThreadId id, Nanos time) {
    ThreadState& thread = threads[id];
    open(id, State::queued, Detail::woken);
    thread.waker = thread.early_waker;
    thread.released = 0;
    thread.early_wake = 0;
    observer.on_queue(thread.cpu, id, time, +1);
  }

  [[gnu::always_inline]] void enter_core(const Event& event) {
    const ThreadId id = as_switch(event).next;
    ThreadState& thread = threads[id];
    if (thread.state != State::queued) [[unlikely]] {
      if (thread.asleep() && thread.early_wake != 0) {
        accept_early_wake(id, event.time);
      } else if (thread.asleep() || thread.state == State::running) {
        make_unknown(id, event.time, Detail::gap);
        observer.on_gap(event);
      }
    }
    const bool waited = thread.state == State::queued;
    const Nanos released = waited ? thread.wait_start() : 0;
    const Detail reason = waited ? thread.detail : Detail::none;
    close(id, event.time, &event);
    start_running(id, event.cpu, reason, released);
  }

  [[gnu::always_inline]] void start_running(ThreadId id, CpuId cpu, Detail reason, Nanos released) {
    open(id, State::running, reason);
    threads[id].cpu = cpu;
    threads[id].released = released;
    if (reason == Detail::none) threads[id].waker = {};
  }

  [[gnu::always_inline]] void on_waking(const Event& event) {
    ThreadState& thread = threads[event.thread];
    if (is_runnable(thread.state)) [[unlikely]] {
      thread.early_wake = event.time;
      thread.early_waker = event.waker();
    } else {
      release(event, Detail::woken, event.waker());
    }
  }

  [[gnu::always_inline]] void release(const Event& event, Detail reason, Waker waker) {
    close(event.thread, event.time, &event);
    threads[event.thread].early_wake = 0;
    if (losing_cores > 0) [[unlikely]] {
      open(event.thread, State::unknown, Detail::lost_events);
    } else {
      open_queued(event.thread, as_wake(event).target_cpu, reason, waker);
    }
  }

  [[gnu::noinline]] void on_other(const Event& event, const Batch& batch) {
    ThreadState& thread = threads[event.thread];
    switch (event.kind) {
      case EventKind::wakeup: return on_wakeup(event);
      case EventKind::migrate: return move(event.thread, as_migration(event).to, event.time);
      case EventKind::loss_begin: return on_loss_begin(event);
      case EventKind::loss_end: return on_loss_end(event);
      case EventKind::gone: return on_gone(event);
      case EventKind::throttle:
      case EventKind::unthrottle: return on_throttle(event);
      case EventKind::wait_site: return on_wait_site(event, thread);
      case EventKind::iowait:
        if (thread.state == State::blocked) thread.detail = Detail::iowait;
        return;
      case EventKind::forget:
        if (!thread.alive()) thread = {};
        return;
      case EventKind::wake_new:
        if (thread.state == State::absent) release(event, Detail::created, event.waker());
        return;
      case EventKind::idle_core:
        if (cores[event.cpu].holder == kUnswitched) cores[event.cpu].holder = kIdle;
        return;
      case EventKind::core_begins:
        if (cores[event.cpu].holder == kUnswitched) change_holder(event.cpu, kUnswitched, event.time);
        return;
      case EventKind::out_of_sight:
        if (thread.state != State::queued && !thread.asleep()) return;
        make_unknown(event.thread, event.time, Detail::gap);
        return observer.on_gap(event);
      case EventKind::offline:
        // An offline core is noticed late. It went down right after its last switch, which was to the thread
        // that takes it down. No event reports the end of that thread's run.
        evict_holder(event.cpu, event.time);
        cores[event.cpu].holder = kOffline;
        return;
      case EventKind::frequency:
        if (as_frequency(event).origin == FrequencyOrigin::set)
          cores[event.cpu].frequency = as_frequency(event).frequency;
        return;
      case EventKind::priority: thread.priority = as_priority_change(event).priority; return;
      case EventKind::found:
        if (thread.state != State::absent) return;
        close(event.thread, as_found(event).older_than_trace ? 0 : event.time, &event);
        open(event.thread, State::unknown, Detail::no_evidence);
        return;
      case EventKind::snapshot: on_snapshot(event); [[fallthrough]];
      case EventKind::fork: thread.priority = batch.note_of(event).thread.priority; return;
      default: return;
    }
  }

  void on_wakeup(const Event& event) {
    ThreadState& thread = threads[event.thread];
    if (thread.asleep() && thread.early_wake != 0) {
      accept_early_wake(event.thread, event.time);
    } else if (!is_runnable(thread.state)) {
      release(event, Detail::woken, {});
    }
    thread.early_wake = 0;
    move(event.thread, as_wake(event).target_cpu, event.time);
  }

  void move(ThreadId id, CpuId to, Nanos time) {
    ThreadState& thread = threads[id];
    if (thread.state == State::running) return;  // its next switch will show the gap
    if (thread.state == State::queued) {
      observer.on_queue(thread.cpu, id, time, -1);
      observer.on_queue(to, id, time, +1);
    }
    thread.cpu = to;
  }

  void on_throttle(const Event& event) {
    ThreadState& thread = threads[event.thread];
    const bool begins = event.kind == EventKind::throttle;
    if (thread.state != State::queued || (thread.detail == Detail::throttled) == begins) return;
    const Nanos wait_start = thread.wait_start();
    const Detail otherwise = thread.waker.kind == WakerKind::unknown ? Detail::preempted : Detail::woken;
    close(event.thread, event.time, &event);
    open_queued(event.thread, thread.cpu, begins ? Detail::throttled : otherwise, thread.waker);
    thread.released = wait_start;
  }

  void on_gone(const Event& event) {
    if (!threads[event.thread].alive()) return;
    if (threads[event.thread].state != State::unknown) make_unknown(event.thread, event.time, Detail::gap);
    close(event.thread, event.time, &event);
    open(event.thread, State::dead, Detail::none);
  }

  // While a core loses events, any thread that is not running on another core may be woken or run there
  // unseen.
  void on_loss_begin(const Event& event) {
    if (cores[event.cpu].losing) return;
    for (ThreadId id = kFirstThread; id < threads.size(); ++id) {
      const ThreadState& thread = threads[id];
      if (!has_known_place(thread)) continue;
      if (thread.state == State::running && thread.cpu != event.cpu) continue;
      cut(id, event.time);
      open(id, State::unknown, Detail::lost_events);
    }
    change_holder(event.cpu, kUnseen, event.time);
    cores[event.cpu].losing = true;
    ++losing_cores;
  }

  void on_loss_end(const Event& event) {
    if (!cores[event.cpu].losing || as_loss(event).unplaced) return;
    change_holder(event.cpu, kUnswitched, event.time);
    cores[event.cpu].losing = false;
    --losing_cores;
  }

  // Handles a snapshot of a thread whose state the source cannot see. For a source without wake-ups, this is
  // also the first sign of a new thread.
  void on_unseeable(const Event& event) {
    const ThreadId id = event.thread;
    const ThreadState& thread = threads[id];
    const bool hidden = as_snapshot(event).detail == Detail::hidden;
    if (thread.state == State::dead || (!hidden && has_known_place(thread))) return;
    if (thread.state == State::running) change_holder(thread.cpu, kUnseen, event.time);
    close(id, event.time, &event);
    set_wait(threads[id], WaitCall::unknown, kNoSite);
    open(id, State::unknown,
         hidden             ? Detail::hidden
         : losing_cores > 0 ? Detail::lost_events
                            : Detail::off_core);
  }

  // A snapshot races with the events around it, so it overrules a state only if that is older than the race
  // window.
  void on_snapshot(const Event& event) {
    const ThreadId id = event.thread;
    ThreadState& thread = threads[id];
    const auto [seen, detail] = as_snapshot(event);
    if (seen == State::unknown && detail != Detail::none) return on_unseeable(event);
    if (!thread.alive() || losing_cores > 0 || !(is_runnable(seen) || is_asleep(seen))) return;
    const bool seen_asleep = is_asleep(seen);

    if (thread.state != State::unknown) {
      if (event.time - thread.since < kRaceWindow) return;
      if (thread.asleep() && thread.early_wake != 0) {
        if (seen == State::queued) accept_early_wake(id, event.time);
        thread.early_wake = 0;
      }
      if (thread.state == seen || (thread.asleep() && seen_asleep)) return;
      make_unknown(id, event.time, Detail::gap);
      observer.on_gap(event);
    }

    const CoreState& core = cores[event.cpu];
    if (seen == State::running && core.holder == kUnswitched && thread.since <= core.since)
      return run_since_core_began(id, event.cpu);

    close(id, event.time, &event);
    set_wait(thread, WaitCall::unknown, kNoSite);
    if (seen == State::running) {
      if (evict_holder(event.cpu, event.time)) observer.on_gap(event);
      change_holder(event.cpu, id, event.time);
      start_running(id, event.cpu, Detail::none, 0);
    } else if (seen == State::queued) {
      open_queued(id, event.cpu, detail, {});
    } else {
      open(id, seen, detail);
      thread.cpu = event.cpu;
    }
  }
};

}  // namespace schedwhy
