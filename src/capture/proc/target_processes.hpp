#pragma once

#include <optional>
#include <unordered_set>

#include "capture/source.hpp"

namespace schedwhy {

// The processes that the options name, and those of their descendants that /proc has shown so far.
class TargetProcesses {
 public:
  explicit TargetProcesses(const CaptureOptions& options);

  void add(std::uint32_t pid) { pids_.insert(pid); }
  void forget(std::uint32_t pid) { pids_.erase(pid); }
  bool contains(std::uint32_t pid) const { return pids_.contains(pid); }
  // Looks at the processes that are new since the last call, and returns those that have become targets.
  // Parents come before their children, and zombies are included.
  std::vector<std::uint32_t> find_new();

 private:
  bool takes_children_;
  std::unordered_set<std::uint32_t> pids_;
  // These and their descendants are never targets.
  std::vector<std::uint32_t> recorder_pids_;
  std::optional<std::vector<std::uint32_t>> listed_;  // sorted
};

// The living descendants of the named processes. Empty unless the options ask for all of them.
std::vector<std::uint32_t> find_descendants(const CaptureOptions& options);

struct Attached {
  // Returns a warning about the refused processes, if there are any. `consequence` continues "so ...".
  std::optional<std::string> warning(std::string_view consequence) const;

  std::vector<std::uint32_t> pids;
  std::vector<std::uint32_t> refused;  // descendants that we have no right to attach to
};

// Calls `attach` for the named processes and, if the options ask for it, for their descendants. Perf events
// need this, because only new children inherit them. A descendant that has exited, or that we may not attach
// to, is not a failure.
Result<Attached> attach_to_targets(const CaptureOptions& options,
                                   const std::function<Result<>(std::uint32_t pid)>& attach);

}  // namespace schedwhy
