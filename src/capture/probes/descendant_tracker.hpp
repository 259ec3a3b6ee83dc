#pragma once

#include <unordered_set>

#include "decode/probe_records.hpp"

namespace schedwhy {

// Tracks which processes descend from the targets. A source that samples learns that too late, or never.
class DescendantTracker {
 public:
  void add(std::uint32_t pid) { pids_.insert(pid); }
  // Our child counts only from its exec on. Until then it runs our code and not the command's.
  void add_at_exec(std::uint32_t pid) { unstarted_ = pid; }

  // Takes the records in time order. An exit does not remove a process, since other threads may outlive the
  // main one. The reuse of its pid does.
  void observe(const ProbeRecord& record) {
    if (record.kind == ProbeRecord::Kind::exec && is_unstarted(record.pid)) add(std::exchange(unstarted_, 0));
    if (record.kind != ProbeRecord::Kind::process_start) return;
    if (includes(static_cast<std::uint32_t>(record.value))) {
      add(record.pid);
    } else {
      pids_.erase(record.pid);
    }
  }

  bool includes(std::uint32_t pid) const { return pids_.contains(pid); }
  bool is_unstarted(std::uint32_t pid) const { return pid != 0 && pid == unstarted_; }

 private:
  std::unordered_set<std::uint32_t> pids_;
  std::uint32_t unstarted_ = 0;
};

}  // namespace schedwhy
