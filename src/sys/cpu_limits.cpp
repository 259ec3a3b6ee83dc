#include "sys/cpu_limits.hpp"

#include <sched.h>

#include <array>

#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {
namespace {

std::optional<Nanos> number_in(std::string_view text) { return parse_number<Nanos>(trim(text)); }

std::string read_setting(const std::optional<CgroupMount>& mount, const std::string& cgroup,
                         const char* file) {
  if (!mount || !is_within(cgroup, mount->root)) return {};
  const std::string below = cgroup.substr(mount->root == "/" ? 0 : mount->root.size());
  return read_small_file(mount->folder + below + "/" + file).value_or("");
}

}  // namespace

CpuSet affinity_of(std::uint32_t tid) {
  alignas(cpu_set_t) std::array<char, kMaxCpus / 8> mask{};
  sched_getaffinity(static_cast<pid_t>(tid), mask.size(), reinterpret_cast<cpu_set_t*>(mask.data()));
  return CpuSet::from_bitmap({mask.data(), mask.size()});
}

RealTimeLimit real_time_limit() {
  const auto read = [](const char* path) {
    return number_in(read_small_file(path).value_or("")).value_or(0) * kMicrosecond;
  };
  const RealTimeLimit limit{read("/proc/sys/kernel/sched_rt_runtime_us"),
                            read("/proc/sys/kernel/sched_rt_period_us")};
  return limit.runtime > 0 && limit.runtime < limit.period ? limit : RealTimeLimit();
}

std::string parent_cgroup(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos || path == "/") return {};
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string CpuLimits::cgroup_of(std::uint32_t tid) {
  return std::string(cpu_cgroup_in(read_small_file("/proc/" + std::to_string(tid) + "/cgroup").value_or("")));
}

void CpuLimits::find_mounts() {
  if (std::exchange(looked_for_mounts_, true)) return;
  cpu_ = find_cpu_cgroup_mount();
  cpuset_ = find_cgroup_mount("cpuset");
}

CpuSet CpuLimits::cpuset_of(std::uint32_t tid) {
  find_mounts();
  const std::string groups = read_small_file("/proc/" + std::to_string(tid) + "/cgroup").value_or("");
  // Under cgroup v2, a group has the file only if its parent enables the controller. So go up until a group
  // has it.
  for (std::string group(cgroup_in(groups, "cpuset")); !group.empty(); group = parent_cgroup(group)) {
    for (const char* file : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
      const Result<CpuSet> cpus = CpuSet::parse(read_setting(cpuset_, group, file));
      if (cpus && !cpus->empty()) return *cpus;
    }
  }
  return {};
}

std::optional<CpuQuota> CpuLimits::quota_of(const std::string& cgroup) {
  find_mounts();
  const std::string v2 = read_setting(cpu_, cgroup, "cpu.max");
  const auto [v2_runtime, v2_period] = split_once(v2, ' ');
  const auto runtime =
      v2.empty() ? number_in(read_setting(cpu_, cgroup, "cpu.cfs_quota_us")) : number_in(v2_runtime);
  if (runtime.value_or(0) <= 0) return std::nullopt;
  const auto period =
      v2.empty() ? number_in(read_setting(cpu_, cgroup, "cpu.cfs_period_us")) : number_in(v2_period);
  const std::string stat = read_setting(cpu_, cgroup, "cpu.stat");
  const auto throttled =
      number_in(find_line(stat, v2.empty() ? "throttled_time " : "throttled_usec ").value_or(""));
  if (!period || !throttled) return std::nullopt;
  return CpuQuota{*runtime * kMicrosecond, *period * kMicrosecond,
                  *throttled * (v2.empty() ? 1 : kMicrosecond)};
}

}  // namespace schedwhy
