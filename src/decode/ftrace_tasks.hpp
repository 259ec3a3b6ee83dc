#pragma once

#include "decode/ftrace_format.hpp"

namespace schedwhy {

// Follows threads through fork, exec, renaming and exit. Each ftrace record tells only a part of these.
class FtraceTasks {
 public:
  // Reads a thread's details from /proc shortly after its event. Returns nothing if the thread is gone.
  using LookUp = std::function<std::optional<TaskReport>(Tid)>;

  struct Counted {
    KernelCounters counters;
    Nanos time = 0;
  };
  // Returns the latest counters that were read for a thread that is now exiting.
  using LastCounters = std::function<std::optional<Counted>(Tid, const ThreadInfo&)>;

  struct Record {
    Nanos time;
    CpuId cpu;
    FtraceBytes bytes;
  };

  FtraceTasks(const FtraceFormat& format, std::size_t cpu_slots, LookUp look_up = {},
              LastCounters last_counters = {});

  // Handles new_task, wake_new, exec, rename and exit, and ignores other kinds.
  void decode(FtraceKind kind, const Record& record, EventBuilder& builder);

  // A switch carries the names of both threads. This reports a name that has changed.
  [[gnu::always_inline]] void check_name(Tid tid, FtraceField comm, const Record& record,
                                         EventBuilder& builder) {
    if (tid == 0) return;
    const std::unique_ptr<Comms>& comms = comms_[tid / kCommsPerPage];
    if (!comms || std::memcmp(&(*comms)[tid % kCommsPerPage], &record.bytes[comm.offset], sizeof(Comm)) != 0)
        [[unlikely]]
      learn_name(tid, comm, record, builder);
  }
  void note_switch(CpuId cpu) { last_renames_[cpu].by = 0; }
  // Forgets the pending forks, since their sched_wakeup_new may be among the lost events.
  void note_loss() { pending_forks_.clear(); }

  // Whether the thread has been created, but not yet started.
  bool is_unborn(Tid tid) const { return pending_forks_.contains(tid); }

 private:
  using Comm = std::array<char, 16>;
  static constexpr std::size_t kCommsPerPage = 1024;
  using Comms = std::array<Comm, kCommsPerPage>;

  struct PendingFork {
    std::string name;
    std::uint64_t clone_flags = 0;
  };
  struct Rename {
    Tid by = 0;
    std::string name;
  };

  Comm& comm_of(Tid tid);
  void learn_name(Tid tid, FtraceField comm, const Record& record, EventBuilder& builder);
  void add_looked_up(TaskReport& task, Priority priority) const;
  void on_wake_new(const Record& record, EventBuilder& builder);
  void on_exec(const Record& record, EventBuilder& builder);
  void on_exit(const Record& record, EventBuilder& builder);
  void on_rename(const Record& record, EventBuilder& builder);

  const FtraceFormat& format_;
  LookUp look_up_;
  LastCounters last_counters_;
  std::vector<std::unique_ptr<Comms>> comms_;    // Each tid's name at its last switch.
  std::array<std::size_t, 128> recent_pages_{};  // The indices of the pages of `comms_` that are allocated.
  std::uint64_t pages_made_ = 0;
  std::unordered_map<Tid, PendingFork> pending_forks_;
  // For kernels whose task_rename has no pid: the last rename on each core since its last switch.
  std::vector<Rename> last_renames_;
};

}  // namespace schedwhy
