#pragma once

#include <functional>

#include "analysis/selection.hpp"
#include "store/reader.hpp"

// The events as perf sees them: each one happens in the thread that is on its core.

namespace schedwhy {

// A thread as the kernel names it. The id may also be kIdle or kUnseen. A tid or pid of 0 was not seen.
struct SchedTask {
  static SchedTask of(ThreadId id, const ThreadInfo& thread) {
    return {id, thread.comm.empty() ? thread.name : thread.comm, thread.tid, thread.pid};
  }

  ThreadId id = kUnseen;
  std::string name;  // untrusted bytes
  std::uint32_t tid = 0;
  std::uint32_t pid = 0;
  Priority priority = {};
  std::uint32_t parent_pid = 0;  // It is known only if the trace has the fork.
  bool ended = false;
};

// The run that a switch ends, of a thread or of the idle task. What the trace does not show is missing.
struct EndedRun {
  std::optional<Nanos> length;    // inside the window
  std::optional<Nanos> off_core;  // from the end of the run before to the start of this one
  std::optional<Nanos> delay;     // the last part of `off_core`, in which the thread was runnable
  SwitchReason off_core_for = SwitchReason::voluntary;  // why the run before ended
};

// It is valid only while it is handed over.
struct SchedEvent {
  bool is(EventKind kind) const { return event.kind == kind; }

  Event event;
  const SchedTask& current;  // who was on the core
  const SchedTask& subject;  // who comes on in a switch, and else whom the event is about
  EndedRun run = {};
  // An exec has its program, and the caller's tid from before it.
  std::string_view path = {};
  std::uint32_t former_tid = 0;
  // The switch came after the window, but its run began inside. It has the time of the window's end.
  bool past_window = false;
  // The file has only sched_wakeup, and this `waking` is the importer's copy of one.
  bool copies_wakeup = false;
};

// What is known after the last event.
struct SchedTotals {
  std::vector<SchedTask> tasks;  // by ThreadId
  // From the first switch to the last. Where the window has a limit, that counts instead.
  TimeRange span;
  // By core, the idle time in `span`. It is missing if the trace never shows who was on the core.
  std::vector<std::optional<Nanos>> idle;
};

enum class ReadUntil : std::uint8_t { window_end, trace_end };

// Calls `take` with the events in the window, of every thread and core, until it returns false. They are the
// switches, wake-ups, migrations, forks, execs, exits, samples and losses.
Result<SchedTotals> for_each_sched_event(const store::TraceFile& file, TimeRange window, ReadUntil until,
                                         const std::function<bool(const SchedEvent&)>& take);

// The answer to `script`: the events that happened in a selected thread. If there are `names`, that thread
// must have had one of them at the time.
Result<> for_each_script_event(const store::TraceFile& file, const Selection& selection,
                               const std::vector<std::string>& names,
                               const std::function<bool(const SchedEvent&)>& take);

// The idle task and unseen threads count as selected only while no thread is left out.
inline bool is_selected(const Selection& selection, const SchedTask& task) {
  return selection.every_thread || (is_thread(task.id) && selection.has_thread(task.id));
}

// Whether the trace says on which core the event happened.
bool has_known_core(const Event& event, const Sight& sees);

}  // namespace schedwhy
