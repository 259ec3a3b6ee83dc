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

constexpr const char* kCountersRemoved =
    "A target ran a program that is setuid, has capabilities or cannot be read, so the kernel took its perf "
    "events away.";

// How the targets were scheduled during a run, or during one interval of it.
struct Activity {
  std::string source;  // The capture source, or empty if none was needed.
  std::vector<ThreadActivity> threads;
  std::string hole;  // Why the threads' figures are incomplete, if they are.
  // Why the queued time may be too low. `cores_doubt` says the same of the cores used.
  std::string queued_doubt;
  std::string cores_doubt;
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
