#include "query/sched/sched_events.hpp"

#include "query/listings/events.hpp"
#include "query/listings/row_observer.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class SchedEventObserver : public RowObserver<SchedEvent> {
 public:
  SchedEventObserver(const TraceOutline& trace, TimeRange window, ReadUntil until,
                     const std::function<bool(const SchedEvent&)>& take)
      : RowObserver(take),
        trace_(trace),
        window_(window),
        until_(until),
        departures_(trace.threads.size()),
        cores_(trace.info.cpu_slots) {
    for (ThreadId id = 0; id < trace.threads.size(); ++id)
      totals_.tasks.push_back(SchedTask::of(id, trace.threads[id]));
    totals_.tasks[kIdle] = {kIdle, "swapper", 0, 0, Priority::of(Priority::kNiceZero)};
    totals_.idle.resize(cores_.size());
    totals_.span = {window.start > trace.range.start ? window.start : kEndOfTime,
                    window.end < trace.range.end ? window.end - 1 : 0};
  }

  void see_states(const std::vector<ThreadState>& states) { states_ = &states; }

  void on_event(const Event& event, const Batch& batch) {
    using enum EventKind;
    const std::uint32_t former_tid = event.kind == exec ? task(event.thread).tid : 0;
    if (event.has_note()) learn(event, batch.note_of(event).thread);
    Core& core = cores_[event.cpu];
    switch (event.kind) {
      case context_switch: return on_switch(event);
      case waking:
      case wake_new: return on_wake(event, batch);
      case migrate:
        // Without the kernel's own events, a migration was only deduced from the thread's next run.
        if (!trace_.info.sees.migrations) return;
        [[fallthrough]];
      case wakeup: return show({event, task(core.current), task(event.thread)});
      case fork: return show({event, task(as_fork(event).parent), task(event.thread)});
      case exec:
        return show(
            {event, task(event.thread), task(event.thread), {}, batch.note_of(event).path, former_tid});
      case exit:
      case sample: return show({event, task(event.thread), task(event.thread)});
      case loss_begin:
      case offline: core = {}; [[fallthrough]];
      case loss_end: return show({event, task(kUnseen), task(kUnseen)});
      case idle_core:
        if (core.current == kUnseen) core.current = kIdle;
        return;
      case snapshot:
        if (core.current == kUnseen && as_snapshot(event).state == State::running)
          core.current = event.thread;
        return;
      default: return;
    }
  }

  // The thread may have run in such an interval, so its last seen run need not be the last one.
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
    std::optional<Departure>& left = departures_[id];
    if (was.state == State::unknown && was.detail != Detail::off_core && left && end > left->time)
      left.reset();
  }

  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    // Something other than a switch has ended the core's interval, such as a damaged part of the file.
    if (Core& core = cores_[cpu]; core.entry && core.entry->time != end) core = {};
    const Nanos length = std::min(end, totals_.span.end) - std::max(start, totals_.span.start);
    if (length <= 0 || holder == kUnseen || holder == kOffline || !trace_.info.sees.other_threads) return;
    totals_.idle[cpu] = totals_.idle[cpu].value_or(0) + (holder == kIdle ? length : 0);
  }

  bool satisfied(Nanos time) const {
    const auto began_in_window = [this](const Core& core) {
      return core.entry && core.entry->time < window_.end;
    };
    return RowObserver::satisfied(time) ||
           (until_ == ReadUntil::window_end && time >= window_.end && window_.end < trace_.range.end &&
            std::ranges::none_of(cores_, began_in_window));
  }

  SchedTotals finish() {
    totals_.span.start = std::min(totals_.span.start, totals_.span.end);
    return std::move(totals_);
  }

 private:
  struct Departure {
    Nanos time = 0;
    SwitchReason reason = SwitchReason::voluntary;
  };
  struct Entry {
    Nanos time = 0;
    ThreadId thread = kUnseen;
  };
  struct Core {
    ThreadId current = kUnseen;
    std::optional<Entry> entry;  // its last switch
    std::optional<Departure> idle_departure;
  };

  const SchedTask& task(ThreadId id) {
    if (!is_thread(id)) return totals_.tasks[id == kIdle ? kIdle : kUnseen];
    totals_.tasks[id].priority = (*states_)[id].priority;
    return totals_.tasks[id];
  }

  void learn(const Event& event, const ThreadInfo& thread) {
    SchedTask& known = totals_.tasks[event.thread];
    if (!thread.name.empty()) known.name = SchedTask::of(event.thread, thread).name;
    if (thread.tid != 0) known.tid = thread.tid;
    if (event.kind == EventKind::fork) known.parent_pid = task(as_fork(event).parent).pid;
    if (event.kind == EventKind::exit) known.ended = true;
  }

  void show(const SchedEvent& row) {
    if (window_.contains(row.event.time)) hand_over(row);
  }

  void on_wake(const Event& event, const Batch& batch) {
    Core& core = cores_[event.cpu];
    if (event.waker().kind == WakerKind::task) core.current = event.waker().id;
    SchedEvent row{event, task(core.current), task(event.thread)};
    if (event.kind == EventKind::waking) {
      // Either all of a file's wakings are copies or none, so a batch's last event goes by the one before.
      if (&event != &batch.events.back() && trace_.info.sees.guesses_wakers) {
        const Event& next = *std::next(&event);
        wakings_are_copies_ =
            next.kind == EventKind::wakeup && next.thread == event.thread && next.time == event.time;
      }
      row.copies_wakeup = wakings_are_copies_;
    }
    show(row);
  }

  // When the run that this switch ends began, if its first switch was seen and nothing has contradicted it.
  std::optional<Nanos> start_of_run(const Event& event) const {
    const std::optional<Entry>& entry = cores_[event.cpu].entry;
    if (!entry || entry->thread != event.thread) return std::nullopt;
    if (event.thread == kIdle) return entry->time;
    const ThreadState& state = (*states_)[event.thread];
    if (state.state != State::running || state.since != entry->time) return std::nullopt;
    return entry->time;
  }

  EndedRun measure(const Event& event, Nanos start, const std::optional<Departure>& left) const {
    EndedRun run;
    run.length = std::min(event.time, window_.end - 1) - std::max(start, window_.start);
    if (left && left->time <= start) {
      run.off_core = start - left->time;
      run.off_core_for = left->reason;
    }
    const Nanos released = (*states_)[event.thread].released;
    if (event.thread == kIdle) {
      run.delay = 0;  // The idle task never waits for a core.
    } else if (released != 0 && released >= trace_.range.start) {
      run.delay = start - released;
    }
    return run;
  }

  void on_switch(const Event& event) {
    Core& core = cores_[event.cpu];
    std::optional<Departure>& left = event.thread == kIdle ? core.idle_departure : departures_[event.thread];
    const ThreadId next = as_switch(event).next;
    const std::optional<Nanos> start = start_of_run(event);
    SchedEvent row{event, task(event.thread), task(next)};
    row.past_window = event.time >= window_.end;
    if (row.past_window) row.event.time = window_.end - 1;
    if (start) row.run = measure(event, *start, left);
    if (window_.contains(event.time)) {
      totals_.span = {std::min(totals_.span.start, event.time), std::max(totals_.span.end, event.time)};
      hand_over(row);
    } else if (row.past_window && window_.end < trace_.range.end && start && *start < window_.end) {
      hand_over(row);
    }
    // A switch is missing, so the core may have been idle since it was last seen to be.
    if (!start) core.idle_departure.reset();
    left = Departure{event.time, event.reason()};
    core.current = next;
    core.entry = Entry{event.time, next};
    if (event.reason() == SwitchReason::exit && is_thread(event.thread))
      totals_.tasks[event.thread].ended = true;
  }

  const TraceOutline& trace_;
  TimeRange window_;
  ReadUntil until_;
  const std::vector<ThreadState>* states_ = nullptr;
  std::vector<std::optional<Departure>> departures_;  // by thread
  std::vector<Core> cores_;
  SchedTotals totals_;
  bool wakings_are_copies_ = false;
};

}  // namespace

bool has_known_core(const Event& event, const Sight& sees) {
  return !sees.lacks_cores && EventRow{event}.has_known_core(sees);
}

Result<SchedTotals> for_each_sched_event(const store::TraceFile& file, TimeRange window, ReadUntil until,
                                         const std::function<bool(const SchedEvent&)>& take) {
  SchedEventObserver observer(file.outline(), window, until, take);
  // It reads from the start whatever the window, to know each thread's name and its run before.
  TRY(replay(file, chunks_from(file, 0), observer));
  return observer.finish();
}

Result<> for_each_script_event(const store::TraceFile& file, const Selection& selection,
                               const std::vector<std::string>& names,
                               const std::function<bool(const SchedEvent&)>& take) {
  const auto is_wanted = [&](const SchedEvent& row) {
    using enum EventKind;
    if (row.past_window || row.copies_wakeup || is_one_of<loss_begin, loss_end, offline>(row.event.kind))
      return false;
    // A file of samples has forks and exits only to name its threads.
    if (!file.outline().info.sees.switches && !row.is(sample)) return false;
    if (!selection.cpus.empty() &&
        (!selection.has_cpu(row.event.cpu) || !has_known_core(row.event, file.outline().info.sees)))
      return false;
    return is_selected(selection, row.current) &&
           (names.empty() || std::ranges::count(names, row.current.name) != 0);
  };
  (void)TRY(for_each_sched_event(file, selection.window, ReadUntil::window_end,
                                 [&](const SchedEvent& row) { return !is_wanted(row) || take(row); }));
  return Ok{};
}

}  // namespace schedwhy
