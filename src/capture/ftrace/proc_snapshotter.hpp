#pragma once

#include "capture/proc_task.hpp"
#include "capture/stream.hpp"
#include "decode/ftrace_ring.hpp"

namespace schedwhy {

// Takes snapshots of all threads from /proc. There, the state R means either running or queued. The ftrace
// records of the core tell which, because each record names the thread that was on the core. A busy core
// writes a record at every tick.
class ProcSnapshotter {
 public:
  ProcSnapshotter(EventStream& stream, const std::vector<FtraceRing>& rings, const FtraceTasks& tasks,
                  CaptureOptions options);

  void add_target(std::uint32_t pid) { options_.pids.push_back(pid); }
  // Returns false if /proc hides other users' processes.
  bool sees_all() const { return sees_all_; }

  // Adds a snapshot to the stream. It calls `meanwhile` every few milliseconds, so that the caller can drain
  // the buffers.
  Result<> take(const std::function<Result<>()>& meanwhile);

 private:
  struct Reading {
    ProcTask task;
    // The thread was read between this time and the time of its report.
    Nanos since = 0;
    // The thread is in state R, and its running time has grown since the last snapshot.
    bool has_run = false;
  };

  bool is_target(const ThreadInfo& thread) const;
  std::optional<Reading> read(std::uint32_t pid, std::uint32_t tid);
  State state_of(const Reading& reading) const;
  CpuSet idle_among(const CpuSet& online, const CpuSet& wanted) const;

  EventStream& stream_;
  const std::vector<FtraceRing>& rings_;
  const FtraceTasks& tasks_;
  CaptureOptions options_;
  bool sees_all_;
  // The running times of the threads that were in state R on a core without records.
  std::unordered_map<Tid, Nanos> running_ns_;
};

}  // namespace schedwhy
