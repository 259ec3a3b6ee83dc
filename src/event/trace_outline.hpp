#pragma once

#include <unordered_map>
#include <vector>

#include "event/thread_info.hpp"
#include "event/trace_info.hpp"

namespace schedwhy {

// What is known of a whole trace before its events are read.
struct TraceOutline {
  TraceInfo info;
  TimeRange range;
  CpuSet cpus;  // those online at the start, and any that switched later
  EventCounts counts;
  bool complete = false;                     // false for a file that was cut short
  std::vector<TimeRange> damaged;            // stretches of time whose chunks are unreadable
  std::vector<ThreadInfo> threads;           // by ThreadId, so the first few are blank
  std::shared_ptr<const StackTable> stacks;  // of a file, never null

  struct FormerSettings {
    Nanos until = 0;  // the end of the chunk in which they changed
    Settings settings;
  };
  std::unordered_map<ThreadId, std::vector<FormerSettings>> former_settings;

  // Of a live capture that has just begun.
  static TraceOutline at_start(const TraceInfo& info) {
    TraceOutline trace;
    trace.info = info;
    trace.range = {info.start, info.start};
    trace.cpus = info.online;
    trace.threads.resize(kFirstThread);
    return trace;
  }

  // Spares a reader that seeks all the events before.
  Settings settings_before_chunk_of(ThreadId id, Nanos time) const {
    if (const auto found = former_settings.find(id); found != former_settings.end()) {
      for (const FormerSettings& former : found->second) {
        if (former.until > time) return former.settings;
      }
    }
    return Settings::of(threads[id]);
  }
};

}  // namespace schedwhy
