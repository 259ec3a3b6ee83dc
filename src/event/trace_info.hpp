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
  bool switches = false;  // Without switches there are only sampled totals, and no intervals.
  bool wakeups = false;
  bool migrations = false;     // Every move is seen, even one between two runs.
  bool other_threads = false;  // Threads other than the targets are seen.
  bool iowait = false;
  bool throttling = false;  // Each throttle is an event. If not, throttling is only sampled.
  bool settings = false;    // Each change of affinity or cgroup is an event.
  bool interrupts = false;  // The start and end of each interrupt are seen.
  bool steal = false;
  bool sites = false;       // Waits of the targets have sites, or of all programs if there is no target.
  bool every_site = false;  // That holds for each such wait, and not only for those that a sample met.
  bool faults = false;      // The targets' page faults are counted.
  bool frequency = false;   // The clocks of the cores are seen or sampled.
  bool idle_exits = false;  // Each return from a deep idle state is seen.
  bool firmware = false;    // A Raspberry Pi's firmware was asked whether it slows the cores.
  // Only imported files have the limits below.
  bool lacks_reasons = false;   // The file does not say whether a thread that left its core was runnable.
  bool guesses_wakers = false;  // A waker may just be the thread that an interrupt found on the core.
  bool lacks_cores = false;     // The importer made up the events' cores, so they must not be shown.
  bool lacks_losses = false;    // If events were lost, the file would not show it.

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
  std::uint32_t frequency = 0;  // Samples per second, or 0 if that is not known.
  bool weighs_time = false;     // A sample's weight is in nanoseconds, and not a number of events.
  bool off_core = false;        // A stack is also taken when a target leaves its core.
  bool kernel = false;          // Stacks include the kernel's frames.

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
  // Events from before this time are not counted. They only give each thread its first state.
  Nanos start = 0;
  Nanos wall_clock_start = 0;   // the same moment, since the Unix epoch
  std::uint32_t cpu_slots = 0;  // one more than the highest number that a core can have
  CpuSet online;
  // The speed of each core, with 1024 for the fastest and 0 for unknown. It is empty if all are the same.
  std::vector<std::uint32_t> capacities;
  // The highest clock of each core in MHz, or 0. In another tool's file, it is the highest that was seen.
  std::vector<std::uint32_t> top_frequencies;
  bool has_targets = false;
  std::string host;
  std::string kernel;
  std::string architecture;
  std::vector<std::string> command;
  std::vector<InterruptName> interrupts;
  // On each core, real-time threads may run for `real_time_runtime` in each period. Both are 0 if no limit is
  // known.
  Nanos real_time_runtime = 0;
  Nanos real_time_period = 0;
  Sampling sampling;
  bool anonymous_objects = false;  // The user asked for no paths and no peers.
  bool imported = false;           // The trace comes from another tool's file, and `source` names its format.
  std::vector<StoredWarning> warnings;

  // Whether the trace can show that one run was on a slower core than another.
  bool shows_speed() const { return sees.frequency || sees.firmware || !capacities.empty(); }
  bool operator==(const TraceInfo&) const = default;
};

struct EventCounts {
  std::int64_t switches = 0;
  std::int64_t lost_events = 0;
  std::int64_t uncounted_losses = 0;  // Losses of unknown size. Each adds 1 to `lost_events`.
  std::int64_t gaps = 0;
  // Events that arrived after later ones had been passed on, and so were given a later time.
  std::int64_t late_events = 0;

  std::int64_t marks = 0;
  std::int64_t lost_marks = 0;
  std::int64_t samples = 0;  // This includes the stacks taken when a thread leaves its core.
  std::int64_t lost_samples = 0;
  std::int64_t dropped_stacks = 0;   // Stacks of sites that were beyond the budget.
  std::int64_t firmware_limits = 0;  // Samples in which the firmware was slowing the cores.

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
    } else if (event.kind == EventKind::stacks_dropped) {
      dropped_stacks += as_loss(event).count;
    } else if (event.kind == EventKind::firmware) {
      firmware_limits += as_firmware(event).flags.slows_cores() ? 1 : 0;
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
    dropped_stacks += other.dropped_stacks;
    firmware_limits += other.firmware_limits;
    return *this;
  }
  bool operator==(const EventCounts&) const = default;
};

}  // namespace schedwhy
