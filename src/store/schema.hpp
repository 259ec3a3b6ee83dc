#pragma once

#include "event/checkpoint.hpp"
#include "event/trace_info.hpp"
#include "store/message.hpp"

// Every message of the trace file. A number is never reused or given another meaning.

namespace schedwhy::store {

// One byte of every value of a column, compressed.
struct Plane {
  std::uint32_t column = 0;
  std::uint32_t byte = 0;
  std::string_view data;
};

// Inside a chunk, a thread is named by its place in `ids`, counted from kFirstThread.
struct StoredChunk {
  Nanos start = 0;
  Nanos end = 0;
  EventCounts counts;
  bool full = false;  // as in Checkpoint
  std::uint32_t event_count = 0;
  // These are compressed rows. In version 1 they are Lists, and `checkpoint` is a whole Checkpoint.
  std::string_view ids;         // ThreadId
  std::string_view identities;  // ThreadInfo, in the order of `ids`
  std::string_view checkpoint;  // Checkpoint::Entry
  std::string_view notes;       // ThreadNote
  std::vector<Plane> planes;
  CpuSet cpus;                // The cores that have a switch in this chunk.
  std::string_view extras;    // Extras, compressed; empty if there are none
  std::uint32_t version = 1;  // The version is repeated here, because no checksum covers the file's header.
  std::string_view cores;     // compressed rows of CoreState
  std::uint32_t coding = 0;   // The rules that predict its events. See Coding.
};

struct Extras {
  std::vector<std::string> texts;
  std::vector<std::uint64_t> values;  // the bits of doubles
};

struct Closing {
  Nanos end = 0;
  TraceInfo info;  // This is a second copy, in case the opening block is damaged.
};

// See IndexEntry and ChunkDigest.
struct StoredIndexEntry {
  std::string_view key;
  std::uint32_t chunks = 0;
  std::uint64_t digest = 0;
  std::string_view data;
};

template <class T>
struct List {
  std::vector<T> items;
};

template <class T>
struct Fields<List<T>> {
  static void each(auto& m, auto field) { field(1, m.items); }
};

template <>
struct Fields<Priority> {
  static void each(auto& m, auto field) {
    field(1, m.level);
    field(2, m.policy);
  }
};

template <>
struct Fields<ThreadInfo> {
  static void each(auto& m, auto field) {
    field(1, m.process);
    field(2, m.pid);
    field(3, m.tid);
    field(4, m.former_tid);
    field(5, m.container_pid);
    field(6, m.container_tid);
    field(7, m.name);
    field(8, m.cgroup);
    field(9, m.affinity);
    field(10, m.priority);
    field(11, m.target);
    field(12, m.kernel);
    field(13, m.recorder);
    field(14, m.cpuset);
    field(15, m.comm);
    field(16, m.title);
    field(17, m.container);
    field(18, m.pod);
  }
};

template <>
struct Fields<KernelCounters> {
  static void each(auto& m, auto field) {
    field(1, m.running_ns);
    field(2, m.queued_ns);
    field(3, m.voluntary);
    field(4, m.involuntary);
    field(5, m.migrations);
  }
};

template <>
struct Fields<ThreadNote> {
  static void each(auto& m, auto field) {
    field(1, m.thread);
    field(2, m.counters);
    field(3, m.path);
  }
};

template <>
struct Fields<Waker> {
  static void each(auto& m, auto field) {
    field(1, m.kind);
    field(2, m.id);
  }
};

template <>
struct Fields<ThreadState> {
  static void each(auto& m, auto field) {
    field(1, m.born);
    field(2, m.since);
    field(3, m.released);
    field(4, m.early_wake);
    field(5, m.waker);
    field(6, m.early_waker);
    field(7, m.cpu);
    field(8, m.priority);
    field(9, m.state);
    field(10, m.detail);
    field(11, m.call);
    field(12, m.site);
    field(13, m.holder);
    field(14, m.site_inferred);
  }
};

template <>
struct Fields<CoreState> {
  static void each(auto& m, auto field) {
    field(1, m.since);
    field(2, m.holder);
    field(3, m.losing);
    field(4, m.frequency);
  }
};

template <>
struct Fields<Checkpoint::Entry> {
  static void each(auto& m, auto field) {
    field(1, m.id);
    field(2, m.state);
  }
};

template <>
struct Fields<Checkpoint> {
  static void each(auto& m, auto field) {
    field(1, m.cores);
    field(2, m.threads);
  }
};

template <>
struct Fields<Sight> {
  static void each(auto& m, auto field) {
    field(1, m.switches);
    field(2, m.wakeups);
    field(3, m.migrations);
    field(4, m.other_threads);
    field(5, m.iowait);
    field(6, m.throttling);
    field(7, m.settings);
    field(8, m.interrupts);
    field(9, m.steal);
    field(10, m.lacks_reasons);
    field(11, m.guesses_wakers);
    field(12, m.lacks_cores);
    field(13, m.lacks_losses);
    field(14, m.sites);
    field(15, m.every_site);
    field(16, m.faults);
    field(17, m.frequency);
    field(18, m.idle_exits);
    field(19, m.firmware);
  }
};

template <>
struct Fields<InterruptName> {
  static void each(auto& m, auto field) {
    field(1, m.number);
    field(2, m.name);
  }
};

template <>
struct Fields<Extras> {
  static void each(auto& m, auto field) {
    field(1, m.texts);
    field(2, m.values);
  }
};

template <>
struct Fields<Sampling> {
  static void each(auto& m, auto field) {
    field(1, m.event);
    field(2, m.frequency);
    field(3, m.weighs_time);
    field(4, m.off_core);
    field(5, m.kernel);
  }
};

template <>
struct Fields<TraceInfo> {
  static void each(auto& m, auto field) {
    field(1, m.source);
    field(2, m.clock);
    field(3, m.sees);
    field(4, m.start);
    field(5, m.wall_clock_start);
    field(6, m.cpu_slots);
    field(7, m.online);
    field(8, m.has_targets);
    field(9, m.host);
    field(10, m.kernel);
    field(11, m.architecture);
    field(12, m.command);
    field(13, m.capacities);
    field(14, m.interrupts);
    field(15, m.real_time_runtime);
    field(16, m.real_time_period);
    field(17, m.sampling);
    field(18, m.imported);
    each_warning(m.warnings, field);
    field(21, m.anonymous_objects);
    field(22, m.top_frequencies);
  }

  // Field 19 is the text of a warning. Field 20 follows it with the example, even an empty one. Older files
  // have no field 20, which shows that their texts may include an example.
  static void each_warning(const std::vector<StoredWarning>& warnings, auto field) {
    for (const StoredWarning& warning : warnings) {
      field(19, warning.text);
      if (!warning.text_may_quote) field(20, warning.example);
    }
  }

  // The decoder calls this once for each field of the message, so at most one of the two gets a value.
  static void each_warning(std::vector<StoredWarning>& warnings, auto field) {
    std::optional<std::string> text;
    std::optional<std::string> example;
    field(19, text);
    field(20, example);
    if (text) {
      wire::check_room(warnings);
      warnings.push_back({.text = std::move(*text), .text_may_quote = true});
    } else if (example && !warnings.empty()) {
      warnings.back().example = std::move(*example);
      warnings.back().text_may_quote = false;
    }
  }
};

template <>
struct Fields<EventCounts> {
  static void each(auto& m, auto field) {
    field(1, m.switches);
    field(2, m.lost_events);
    field(3, m.uncounted_losses);
    field(4, m.gaps);
    field(5, m.late_events);
    field(6, m.marks);
    field(7, m.lost_marks);
    field(8, m.samples);
    field(9, m.lost_samples);
    field(10, m.dropped_stacks);
    field(11, m.firmware_limits);
  }
};

template <>
struct Fields<Plane> {
  static void each(auto& m, auto field) {
    field(1, m.column);
    field(2, m.byte);
    field(3, m.data);
  }
};

template <>
struct Fields<StoredChunk> {
  static void each(auto& m, auto field) {
    field(1, m.start);
    field(2, m.end);
    field(3, m.counts);
    field(4, m.full);
    field(5, m.event_count);
    field(6, m.ids);
    field(7, m.identities);
    field(8, m.checkpoint);
    field(9, m.notes);
    field(10, m.planes);
    field(11, m.cpus);
    field(12, m.extras);
    field(13, m.version);
    field(14, m.cores);
    field(20, m.coding);
  }
};

template <>
struct Fields<StoredIndexEntry> {
  static void each(auto& m, auto field) {
    field(1, m.key);
    field(2, m.chunks);
    field(3, m.digest);
    field(4, m.data);
  }
};

template <>
struct Fields<Closing> {
  static void each(auto& m, auto field) {
    field(1, m.end);
    field(2, m.info);
  }
};

}  // namespace schedwhy::store
