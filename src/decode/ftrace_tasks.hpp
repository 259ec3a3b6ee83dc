#pragma once

#include "decode/ftrace_format.hpp"

namespace schedwhy {

// Follows threads through birth, exec, renaming and exit, of which each record tells only a part.
class FtraceTasks {
 public:
  // What can be found out about a thread a moment after its event, if it still lives.
  using LookUp = std::function<std::optional<TaskReport>(Tid)>;

  struct Counted {
    KernelCounters counters;
    Nanos time = 0;
  };
  // The last that is known of an exiting thread's counters.
  using Recall = std::function<std::optional<Counted>(Tid, const ThreadInfo&)>;

  struct Record {
    Nanos time;
    CpuId cpu;
    FtraceBytes bytes;
  };

  FtraceTasks(const FtraceFormat& format, std::size_t cpu_slots, LookUp look_up = {}, Recall recall = {});

  // For the kinds from `new_task` on.
  void decode(FtraceKind kind, const Record& record, EventBuilder& builder);

  // A switch carries the names of its threads, which may be news.
  [[gnu::always_inline]] void check_name(Tid tid, FtraceField comm, const Record& record,
                                         EventBuilder& builder) {
    if (tid == 0) return;
    const std::unique_ptr<Comms>& comms = comms_[tid / kCommsPerPage];
    if (!comms || std::memcmp(&(*comms)[tid % kCommsPerPage], &record.bytes[comm.offset], sizeof(Comm)) != 0)
        [[unlikely]]
      learn_name(tid, comm, record, builder);
  }
  void note_switch(CpuId cpu) { last_renames_[cpu].by = 0; }
  // The end of a birth may have been among the lost events.
  void note_loss() { unborn_.clear(); }

  // Whether the thread has been created, but not yet started.
  bool is_unborn(Tid tid) const { return unborn_.contains(tid); }

 private:
  using Comm = std::array<char, 16>;
  static constexpr std::size_t kCommsPerPage = 1024;
  using Comms = std::array<Comm, kCommsPerPage>;

  struct Unborn {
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
  Recall recall_;
  std::vector<std::unique_ptr<Comms>> comms_;    // by tid, as its last switch had it
  std::array<std::size_t, 128> recent_pages_{};  // those of `comms_` that exist
  std::uint64_t pages_made_ = 0;
  std::unordered_map<Tid, Unborn> unborn_;
  std::vector<Rename> last_renames_;  // by core, since its last switch, where the event does not say of whom
};

}  // namespace schedwhy
