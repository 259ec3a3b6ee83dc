#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

// The machine as a whole, for the lines above top's table. What /proc does not show is empty.

namespace schedwhy::process {

// In the order of /proc/stat.
constexpr std::array<std::string_view, 8> kCpuStates{"user",   "nice", "system",  "idle",
                                                     "iowait", "irq",  "softirq", "steal"};

struct CpuLoad {
  std::optional<std::int64_t> cpu;  // nullopt for all cores together
  std::array<std::int64_t, kCpuStates.size()> ticks{};
  // The shares since the previous reading, or nullopt if no tick has passed.
  std::optional<std::array<double, kCpuStates.size()>> percent;
};

struct MemoryUse {
  std::int64_t total = 0;  // all in bytes
  std::int64_t free = 0;
  std::int64_t available = 0;
  std::int64_t cache = 0;
  std::int64_t swap_total = 0;
  std::int64_t swap_free = 0;

  std::int64_t used() const { return total - (available <= total ? available : free); }
};

struct SystemLoad {
  static SystemLoad read(const SystemLoad& before);

  Nanos unix_time = 0;
  Nanos uptime = 0;
  Nanos interval = 0;
  int users = 0;
  std::optional<std::array<double, 3>> averages;
  std::vector<CpuLoad> cpus;  // the first is for all cores together
  std::optional<MemoryUse> memory;
};

struct TaskCounts {
  void add(char state);

  std::int64_t total = 0;
  std::int64_t running = 0;
  std::int64_t sleeping = 0;
  std::int64_t stopped = 0;
  std::int64_t zombie = 0;
};

}  // namespace schedwhy::process
