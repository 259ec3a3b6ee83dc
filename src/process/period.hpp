#pragma once

#include "process/task.hpp"

namespace schedwhy::process {

// A task as it was at the start of a period.
struct Baseline {
  static Baseline of(const Task& task);
  static Baseline at_birth(Nanos time);

  Nanos time = 0;
  std::optional<std::int64_t> cpu_ticks;
  Counters counters;
  std::optional<bool> runnable;
};

// Sets the task's period to what happened from the baseline until it was read.
void close_period(Task& task, const Baseline& baseline);

// Reads the clock on which /proc gives a task's start. It keeps counting during a suspend.
Nanos time_since_boot();

}  // namespace schedwhy::process
