#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/trace_time.hpp"
#include "base/result.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// The threads, cores and time that the user asked for. A thread must match one value of every list that is
// not empty.
struct Filter {
  std::vector<std::string> threads;  // names, shell patterns or tids
  std::vector<std::uint32_t> pids;
  std::vector<std::string> processes;  // names, which count as more pids
  std::vector<std::string> cgroups;
  std::vector<std::string> units;  // These and the containers count as more cgroups.
  std::vector<std::string> containers;
  CpuSet cpus;
  std::optional<TraceTime> from;
  std::optional<TraceTime> to;
  bool all = false;
};

// A filter applied to one trace.
struct Selection {
  std::vector<std::uint8_t> threads;  // by id: whether it is shown
  CpuSet cpus;                        // empty for all
  TimeRange window;
  bool every_thread = false;  // no thread is left out
  bool named = false;         // the user chose the threads by name or tid

  bool has_thread(ThreadId id) const { return threads[id] != 0; }
  bool has_cpu(CpuId cpu) const { return cpus.empty() || cpus.contains(cpu); }
};

// `wanted` is a name, a shell pattern or a tid.
bool matches_thread(const ThreadInfo& thread, const std::string& wanted);

// A filter that matches nothing is an error, since an empty table would look like a healthy program.
Result<Selection> select(const TraceOutline& trace, const Filter& filter);

}  // namespace schedwhy
