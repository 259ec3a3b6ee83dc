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

  bool has_counter() const {
    using enum Measure;
    return measure != queued && measure != voluntary && measure != involuntary && measure != cores;
  }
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

constexpr const char* kCountersRemoved =
    "A target ran a program that is setuid, has capabilities or cannot be read, so the kernel took its perf "
    "events away.";

// How the targets were scheduled over a stretch of time.
struct Activity {
  std::string source;  // empty if none was needed
  std::vector<ThreadActivity> threads;
  std::string hole;          // why the threads' figures miss something, if they do
  std::string queued_doubt;  // why there may have been more queued time, and more cores
  std::string cores_doubt;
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
