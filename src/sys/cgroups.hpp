#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/time.hpp"

// A thread is in one cgroup of each hierarchy. "Its cgroup" is the one that decides its share of CPU:
// that of the v1 cpu controller where there is one, and otherwise that of v2.

namespace schedwhy {

// Takes the text of /proc/PID/cgroup. The result is empty if that names neither kind of group.
std::string_view cgroup_in(std::string_view proc_cgroup, std::string_view controller);
inline std::string_view cpu_cgroup_in(std::string_view proc_cgroup) { return cgroup_in(proc_cgroup, "cpu"); }

struct CgroupMount {
  std::string folder;  // where it is mounted
  std::string root;    // which cgroup that folder is
};
std::optional<CgroupMount> find_cgroup_mount(std::string_view controller);
inline std::optional<CgroupMount> find_cpu_cgroup_mount() { return find_cgroup_mount("cpu"); }

// Names cgroups by their kernel ids, which are the inode numbers of their folders.
class CgroupPaths {
 public:
  // If the id is not found, this reads the cgroup of `tid` from /proc. The result is empty if that fails too.
  std::string path_of(std::uint64_t id, std::uint32_t tid);

 private:
  void scan();

  std::optional<CgroupMount> mount_ = find_cpu_cgroup_mount();
  std::unordered_map<std::uint64_t, std::string> paths_;
  Nanos next_scan_ = 0;
};

}  // namespace schedwhy
