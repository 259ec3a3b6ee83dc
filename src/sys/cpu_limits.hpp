#pragma once

#include <optional>
#include <string>

#include "base/cpu_set.hpp"
#include "base/time.hpp"
#include "sys/cgroups.hpp"

// The settings that keep a runnable thread off a core.

namespace schedwhy {

// The set is empty if the thread has gone.
CpuSet affinity_of(std::uint32_t tid);

// Real-time threads may use `runtime` of each `period` on a core. Both are 0 if there is no limit.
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

// Returns an empty path for the root.
std::string parent_cgroup(const std::string& path);

// Reads cgroups of either version. What cannot be read is empty.
class CpuLimits {
 public:
  static std::string cgroup_of(std::uint32_t tid);
  CpuSet cpuset_of(std::uint32_t tid);
  // Returns nullopt for a group without a quota.
  std::optional<CpuQuota> quota_of(const std::string& cgroup);

 private:
  void find_mounts();

  bool looked_for_mounts_ = false;
  std::optional<CgroupMount> cpu_;
  std::optional<CgroupMount> cpuset_;
};

}  // namespace schedwhy
