#pragma once

#include <set>
#include <unordered_set>

#include "capture/proc/target_processes.hpp"

namespace schedwhy {

// Keeps the list of processes to sample: the targets and their descendants, those of cgroups, or all.
class ProcessFinder {
 public:
  explicit ProcessFinder(const CaptureOptions& options);

  void add_target(std::uint32_t pid);
  // Returns whether the processes may have threads that the last call did not see.
  bool refresh(Nanos now);
  // Call this for a process that has no thread left.
  void forget(std::uint32_t pid);

  const std::set<std::uint32_t>& processes() const { return processes_; }
  // Whether the whole process is a target, whatever its cgroup.
  bool is_target(std::uint32_t pid) const { return targets_.contains(pid); }

 private:
  bool pids_were_given_out(Nanos now);
  bool find_in_cgroups();

  bool everything_;
  std::vector<std::string> cgroup_folders_;
  std::set<std::uint32_t> processes_;
  TargetProcesses targets_;
  std::unordered_set<std::uint32_t> cgroup_threads_;
  std::string last_pid_;
  Nanos next_full_look_ = 0;
  bool just_changed_ = false;
};

}  // namespace schedwhy
