#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/time.hpp"

// What `stat` counts, and what it reads.

namespace schedwhy {

// The events that can be had without a perf counter. From `queued` on, there is no counter for them.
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

  std::string name;       // as the user wrote it
  std::string full_name;  // without alias or modifier
  Measure measure = Measure::counter_only;
  std::uint32_t type = 0;  // this and `config` are perf_event_attr's
  std::uint64_t config = 0;
  Modes modes = Modes::all;
  bool in_kernel = false;  // it happens there alone, so a counter of user mode stays at 0

  bool has_counter() const { return measure < Measure::queued; }
  bool is_clock() const { return full_name.ends_with("-clock"); }
  bool is_time() const { return is_clock() || measure == Measure::queued; }
};

// What the kernel says of one perf counter. It was meant to count for `enabled`, and did for `running`.
struct CounterReading {
  std::uint64_t count = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
};

// One thread or one core. A thread has a part for each kind of core, which counts only while it is there.
struct PlaceReading {
  std::uint32_t tid = 0;  // 0 for a core
  std::vector<CounterReading> parts;
};

struct EventReadings {
  enum class Refusal : std::uint8_t { none, not_supported, not_permitted, failed };

  std::vector<PlaceReading> places;
  Refusal refusal = Refusal::none;
  std::string reason;      // of a refusal
  bool user_only = false;  // since the kernel allows no more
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
  bool cut_short = false;  // some of what it did was missed
};

// The kernel's totals for whole processes, with the threads that have ended.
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

// How the targets were scheduled over a stretch of time.
struct Activity {
  std::string source;  // empty if none was needed
  std::vector<ThreadActivity> threads;
  Caveat missed;         // why the threads' figures miss something, if they do
  Caveat queued_caveat;  // why there may have been more queued time
  Caveat cores_caveat;   // why there may have been more cores
  bool sees_times = true;
  bool sees_migrations = true;
  bool counters_removed = false;  // by the kernel, from a target that ran a privileged program
  bool has_survivors = false;     // a process that the targets started still runs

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

// All that was read of one run, or of one interval of it.
struct Readings {
  TimeRange range;
  std::vector<EventReadings> events;    // in the order of the CountedEvents
  std::vector<ThreadActivity> counted;  // the threads that have counters of their own: only who they are
  Activity activity;
  std::optional<ExitUsage> exit;
};

}  // namespace schedwhy
