#pragma once

#include <optional>
#include <string>

#include "base/cpu_set.hpp"
#include "base/time.hpp"
#include "sys/cgroups.hpp"

// The settings that keep a runnable thread off a core.

namespace schedwhy {

// Empty if the thread has gone.
CpuSet affinity_of(std::uint32_t tid);

// Real-time threads may have so much of each period on a core. Both are 0 where there is no limit.
struct RealTimeLimit {
  Nanos runtime = 0;
  Nanos period = 0;
};
RealTimeLimit real_time_limit();

struct CpuQuota {
  Nanos runtime = 0;
  Nanos period = 0;
  Nanos throttled = 0;  // since the group was made, summed over the cores
};

// Empty for the root.
std::string parent_cgroup(const std::string& path);

// Reads cgroups of either version. What cannot be read is empty.
class CpuLimits {
 public:
  static std::string cgroup_of(std::uint32_t tid);
  CpuSet cpuset_of(std::uint32_t tid);
  // Nothing for a group without a quota.
  std::optional<CpuQuota> quota_of(const std::string& cgroup);

 private:
  void find_mounts();

  bool looked_for_mounts_ = false;
  std::optional<CgroupMount> cpu_;
  std::optional<CgroupMount> cpuset_;
};

}  // namespace schedwhy
