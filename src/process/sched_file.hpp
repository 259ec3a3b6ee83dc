#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// The lines of /proc/PID/sched.

namespace schedwhy::process {

struct SchedLine {
  enum Unit { kTime, kCount };
  // How the values of the threads are combined into that of the process.
  enum Whole { kSum, kLargest, kLeader };

  std::string_view name;  // of its column
  std::string_view key;   // in the file, without the "se.statistics." of older kernels
  Unit unit;
  Whole whole;
  std::string_view meaning;
  bool needs_schedstats = false;
};

std::span<const SchedLine> sched_lines();

// Returns a value for each of `sched_lines` that the text has. Times are in nanoseconds.
std::vector<std::optional<std::int64_t>> parse_sched(std::string_view text);

}  // namespace schedwhy::process
