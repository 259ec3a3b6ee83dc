#pragma once

#include "capture/proc_task.hpp"
#include "capture/stream.hpp"
#include "decode/ftrace_ring.hpp"

namespace schedwhy {

// Takes snapshots from /proc. There R means running or queued; which of the two is told by the core's own
// records, each of which names the thread that it found there. A busy core has one at every tick.
class Census {
 public:
  Census(EventStream& stream, const std::vector<FtraceRing>& rings, const FtraceTasks& tasks,
         CaptureOptions options);

  void add_target(std::uint32_t pid) { options_.pids.push_back(pid); }
  // False where /proc hides other users' processes.
  bool sees_all() const { return sees_all_; }

  // Adds a snapshot to the stream. Calls `meanwhile` every few milliseconds.
  Result<> take(const std::function<Result<>()>& meanwhile);

 private:
  struct Sighting {
    ProcTask task;
    Nanos since = 0;       // it was read between this time and that of its report
    bool has_run = false;  // R, and its running time has grown since the last snapshot
  };

  bool is_target(const ThreadInfo& thread) const;
  std::optional<Sighting> read(std::uint32_t pid, std::uint32_t tid);
  State state_of(const Sighting& sighting) const;
  CpuSet idle_among(const CpuSet& online, const CpuSet& wanted) const;

  EventStream& stream_;
  const std::vector<FtraceRing>& rings_;
  const FtraceTasks& tasks_;
  CaptureOptions options_;
  bool sees_all_;
  std::unordered_map<Tid, Nanos> running_ns_;  // of threads that were R on a core without records
};

}  // namespace schedwhy
