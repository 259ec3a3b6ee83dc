#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

// The events that `schedwhy stat` counts, and the readings that it gets.

namespace schedwhy {

// The events that schedwhy can work out without a perf counter. `counter_only` stands for all others.
enum class Measure : std::uint8_t {
  counter_only,
  task_clock,
  faults,
  minor_faults,
  major_faults,
  switches,
  migrations,
  queued,
  voluntary,
  involuntary,
  cores,
};

struct CountedEvent {
  enum class Modes : std::uint8_t { all, user, kernel };

  std::string name;       // The name as the user wrote it.
  std::string full_name;  // The standard name, without any modifier.
  Measure measure = Measure::counter_only;
  std::uint32_t type = 0;  // This and `config` are the fields of perf_event_attr.
  std::uint64_t config = 0;
  Modes modes = Modes::all;
  bool in_kernel = false;  // The event happens only in the kernel, so a user-mode counter stays at 0.

  bool has_counter() const {
    using enum Measure;
    return measure != queued && measure != voluntary && measure != involuntary && measure != cores;
  }
  bool is_clock() const { return full_name.ends_with("-clock"); }
  bool is_time() const { return is_clock() || measure == Measure::queued; }
};

// One reading of a perf counter. The counter was switched on for `enabled` nanoseconds, and had the hardware
// for `running` of them.
struct CounterReading {
  std::uint64_t count = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
};

// The readings of one thread or one core. On a machine with several kinds of core, a thread has one part for
// each kind, which counts only while the thread runs on that kind.
struct PlaceReading {
  std::uint32_t tid = 0;  // 0 for a core
  std::vector<CounterReading> parts;
};

struct EventReadings {
  enum class Refusal : std::uint8_t { none, not_supported, not_permitted, failed };

  std::vector<PlaceReading> places;
  Refusal refusal = Refusal::none;
  std::string reason;      // Why the event was refused.
  bool user_only = false;  // Only user mode was counted, because the kernel allows no more.
};

struct ThreadActivity {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string name;  // untrusted bytes
  Nanos running = 0;
  Nanos queued = 0;
  std::int64_t voluntary = 0;
  std::int64_t involuntary = 0;
  std::int64_t migrations = 0;
  CpuSet cores;
  bool cut_short = false;  // Some of the thread's activity was missed.
};

// The kernel's totals for whole processes, including their threads that have ended.
struct ProcessUsage {
  Nanos running = 0;
  std::int64_t minor_faults = 0;
  std::int64_t major_faults = 0;
};

// Why a figure is not simply a count.
struct Caveat {
  enum class Kind : std::uint8_t {
    none,
    refused,               // the kernel would not open the counter; `refusal` has the error's message
    multiplexed,           // the counter shared the hardware with others
    never_scheduled,       // it never got the hardware
    counters_removed,      // by the kernel, from a target that ran a privileged program
    source_removed,        // the same happened to the perf events of the source
    thread_started_later,  // so it has no counters of its own
    child_not_waited_for,  // so it is missing from the command's rusage
    no_source,             // of scheduling events
    events_lost,
    gaps,                 // the kernel left out events, which makes `unknown_time` unknown
    wakeups_unseen,       // the queued time has only the waits after a preemption
    last_wakeups_unseen,  // the same for the time since the last reading of a thread that has exited
    thread_ended_unread,  // between two readings of /proc
    process_ended_unread,
    cores_sampled,
    needs_sched_info,  // these two are options of the kernel's build
    needs_sched_debug,
  };

  explicit operator bool() const { return kind != Kind::none; }

  Kind kind = Kind::none;
  Nanos unknown_time = 0;
  std::string refusal = {};
};

// How the targets were scheduled during a run, or during one interval of it.
struct Activity {
  std::string source;  // The capture source, or empty if none was needed.
  std::vector<ThreadActivity> threads;
  Caveat missed;         // why the threads' figures miss something, if they do
  Caveat queued_caveat;  // why there may have been more queued time
  Caveat cores_caveat;   // why there may have been more cores
  bool sees_times = true;
  bool sees_migrations = true;
  // The kernel removed the counters of a target that ran a privileged program.
  bool counters_removed = false;
  bool has_survivors = false;  // A process that the targets started is still running.

  std::optional<ProcessUsage> usage;
  bool usage_is_whole = false;
};

// What the kernel tells the parent of a command that has exited. It includes the children that were waited
// for.
struct ExitUsage {
  Nanos user = 0;
  Nanos system = 0;
  std::int64_t minor_faults = 0;
  std::int64_t major_faults = 0;
  std::int64_t voluntary = 0;
  std::int64_t involuntary = 0;
};

// Everything that was read for one run, or for one interval of it.
struct Readings {
  TimeRange range;
  std::vector<EventReadings> events;  // In the same order as the CountedEvents.
  // The threads that have their own counters. Only their ids and names are set.
  std::vector<ThreadActivity> counted;
  Activity activity;
  std::optional<ExitUsage> exit;
};

}  // namespace schedwhy
