#pragma once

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
  bool complete = false;            // false for a file that was cut short
  std::vector<TimeRange> damaged;   // stretches of time whose chunks are unreadable
  std::vector<ThreadInfo> threads;  // by ThreadId, so the first few are blank
};

}  // namespace schedwhy
