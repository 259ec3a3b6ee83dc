#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "base/time.hpp"
#include "event/event.hpp"

namespace schedwhy {

// What a source can see. A figure that needs anything else is null.
struct Sight {
  bool switches = false;  // without them there are sampled totals, and no intervals
  bool wakeups = false;
  bool migrations = false;     // every move, also between two runs
  bool other_threads = false;  // not only the targets
  bool iowait = false;
  bool throttling = false;  // each time, not by sampling
  bool settings = false;    // each change of affinity and cgroup, likewise
  bool interrupts = false;  // when each began and ended
  bool steal = false;
  // What only some other tools' files lack.
  bool lacks_reasons = false;   // whether a thread that left its core was still runnable
  bool guesses_wakers = false;  // a waker may be a bystander that an interrupt found on the core
  bool lacks_cores = false;     // the cores of its events are made up, and must not be shown
  bool lacks_losses = false;    // the file would not show that events were lost

  bool operator==(const Sight&) const = default;
};

struct InterruptName {
  std::uint32_t number = 0;
  std::string name;

  bool operator==(const InterruptName&) const = default;
};

// How stacks were sampled.
struct Sampling {
  std::string event;            // perf's name, such as "cycles". Empty where there are no samples.
  std::uint32_t frequency = 0;  // a second; 0 if not known
  bool weighs_time = false;     // a weight is in nanoseconds, and not a number of events
  bool off_core = false;        // also as a target leaves its core
  bool kernel = false;          // also in the kernel

  bool has_stacks() const { return !event.empty() || off_core; }
  bool operator==(const Sampling&) const = default;
};

// A problem with an imported file or an exported slice. It is stored in the trace, so that every reader sees
// it.
struct StoredWarning {
  std::string text;
  // A sentence that quotes the imported file, or empty. The quote can be about any thread, so an export of
  // selected threads leaves it out.
  std::string example = {};
  // Set for a warning from an older trace file, which kept its example inside `text`.
  bool text_may_quote = false;

  std::string with_example() const { return example.empty() ? text : text + " " + example; }
  bool operator==(const StoredWarning&) const = default;
};

// What is known of a trace when it starts.
struct TraceInfo {
  std::string source;
  std::string clock = "monotonic";
  Sight sees;
  // Events from before this time only set the scene: they tell each thread's first state.
  Nanos start = 0;
  Nanos wall_clock_start = 0;   // the same moment, since the Unix epoch
  std::uint32_t cpu_slots = 0;  // one more than the highest number that a core can have
  CpuSet online;
  // By core, where they differ: its speed, with 1024 for the fastest and 0 for not known.
  std::vector<std::uint32_t> capacities;
  bool has_targets = false;
  std::string host;
  std::string kernel;
  std::string architecture;
  std::vector<std::string> command;
  std::vector<InterruptName> interrupts;
  // Real-time threads may have so much of each period on a core. 0 where no limit is known.
  Nanos real_time_runtime = 0;
  Nanos real_time_period = 0;
  Sampling sampling;
  bool imported = false;  // from another tool's file, whose format `source` names
  std::vector<StoredWarning> warnings;

  bool operator==(const TraceInfo&) const = default;
};

struct EventCounts {
  std::int64_t switches = 0;
  std::int64_t lost_events = 0;
  std::int64_t uncounted_losses = 0;  // losses of unknown size, each of which is 1 in `lost_events`
  std::int64_t gaps = 0;
  std::int64_t late_events = 0;  // arrived after their moment had been written, and were moved to a later one

  std::int64_t marks = 0;
  std::int64_t lost_marks = 0;
  std::int64_t samples = 0;  // on a core, and on leaving one
  std::int64_t lost_samples = 0;

  // A loss counts even when it is reported outside the trace's range.
  void add(const Event& event, bool in_range) {
    if (event.kind == EventKind::context_switch) {
      switches += in_range && event.counts_as_switch() ? 1 : 0;
    } else if (event.kind == EventKind::loss_end) {
      lost_events += as_loss(event).count;
      uncounted_losses += as_loss(event).uncounted ? 1 : 0;
    } else if (event.kind == EventKind::mark) {
      marks += in_range ? 1 : 0;
    } else if (event.kind == EventKind::marks_lost) {
      lost_marks += as_loss(event).count;
    } else if (event.kind == EventKind::sample) {
      samples += in_range ? 1 : 0;
    } else if (event.kind == EventKind::samples_lost) {
      lost_samples += as_loss(event).count;
    }
  }

  EventCounts& operator+=(const EventCounts& other) {
    switches += other.switches;
    lost_events += other.lost_events;
    uncounted_losses += other.uncounted_losses;
    gaps += other.gaps;
    late_events += other.late_events;
    marks += other.marks;
    lost_marks += other.lost_marks;
    samples += other.samples;
    lost_samples += other.lost_samples;
    return *this;
  }
  bool operator==(const EventCounts&) const = default;
};

}  // namespace schedwhy
