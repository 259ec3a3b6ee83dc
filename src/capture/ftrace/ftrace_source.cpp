#include "capture/ftrace/ftrace_source.hpp"

#include <fmt/core.h>

#include "base/option_words.hpp"
#include "capture/ftrace/drain.hpp"
#include "capture/ftrace/instance.hpp"
#include "capture/ftrace/last_counters.hpp"
#include "capture/ftrace/proc_snapshotter.hpp"
#include "capture/proc/target_processes.hpp"
#include "sys/deadline.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {
namespace {

// The default is larger than for BPF, because a switch with its wake-up takes three times as much room in
// ftrace.
std::size_t buffer_size(const CaptureOptions& options) {
  // The default is doubled only up to this size.
  constexpr std::size_t kLargestDefault = 8 << 20;
  const std::size_t usual = buffer_size_for(options, std::max<std::size_t>(online_cpus().size(), 1));
  return options.buffer_bytes != 0 ? usual : std::min<std::size_t>(2 * usual, kLargestDefault);
}

class FtraceSource final : public Source {
 public:
  FtraceSource(std::unique_ptr<FtraceInstance> instance, FtraceFormat format, const PrevStates& prev_states,
               std::size_t cpu_slots, const CaptureOptions& options)
      : instance_(std::move(instance)),
        format_(std::move(format)),
        prev_states_(prev_states),
        options_(options),
        stream_(cpu_slots, options),
        tasks_(
            format_, cpu_slots, [this](Tid tid) { return look_up(tid); },
            [this](Tid tid, const ThreadInfo& thread) { return counters_.of_exited(tid, thread); }),
        snapshotter_(stream_, rings_, tasks_, options),
        dropped_(cpu_slots) {
    const FtraceRing::Common common{format_,       prev_states_,       tasks_,          cpu_slots,
                                    clock_offset_, options.interrupts, deadline_runtime};
    for (std::size_t cpu = 0; cpu < cpu_slots; ++cpu) rings_.emplace_back(cpu, common);
  }

  Result<TraceInfo> start() override {
    for (const std::uint32_t pid : find_descendants(options_)) snapshotter_.add_target(pid);
    TRY(instance_->start(format_.events, buffer_bytes_));
    TRY(take_snapshot());
    // Look again, because fork events name each new process's parent only from the snapshot on.
    for (const std::uint32_t pid : find_descendants(options_)) stream_.builder.add_target(pid);
    if (!snapshotter_.sees_all()) {
      warnings_.emplace_back(
          "/proc hides other users' processes, so their threads appear only once they run, and without a "
          "pid: "
          "run this with sudo to see them all.");
    }
    return describe_trace("ftrace",
                          {.switches = true,
                           .wakeups = true,
                           .migrations = true,
                           .other_threads = true,
                           .iowait = format_.has(FtraceKind::iowait),
                           .interrupts = options_.interrupts},
                          options_);
  }

  Result<> follow(std::uint32_t pid) override {
    stream_.builder.add_target(pid);
    snapshotter_.add_target(pid);
    return Ok{};
  }

  EventStream& stream() override { return stream_; }

  Result<> poll(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    TRY(drain(now));
    bool lost = now >= next_drop_check_ && count_dropped(now - EventStream::kLag);
    TRY(deliver(now - EventStream::kLag, sink));
    counters_.refresh(now, stream_.builder);
    for (FtraceRing& ring : rings_) lost |= ring.take_loss();
    // After a loss, the state of every sleeping thread is unknown. A new snapshot restores it once the losses
    // stop.
    if (!lost && needs_snapshot_) TRY(take_snapshot());
    needs_snapshot_ = lost;
    return Ok{};
  }

  Result<> stop(const BatchSink& sink) override {
    TRY(take_snapshot());
    const Nanos end = monotonic_now() + 1;
    TRY(instance_->stop());
    TRY(drain(kEndOfTime));
    count_dropped(end - 1);
    return deliver(end, sink);
  }

  double backlog() const override { return backlog_; }
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  // Each look-up in /proc takes tens of microseconds. The limit keeps a burst of forks from delaying the
  // reading of the buffers.
  static constexpr int kLookUpsPerPoll = 256;

  std::optional<TaskReport> look_up(Tid tid) {
    if (look_ups_left_ == 0) return std::nullopt;
    std::optional<ProcTask> task = read_proc_task(tid, tid, WithCounters::no);
    if (!task) return std::nullopt;
    --look_ups_left_;
    // cgroup v1 shows every zombie in the root group, which is not where it ran.
    if (task->ended()) task->report.note.thread.cgroup.clear();
    return std::move(task->report);
  }

  Result<> deliver(Nanos watermark, const BatchSink& sink) {
    look_ups_left_ = kLookUpsPerPoll;
    return stream_.deliver(watermark, rings_, sink);
  }

  // Skips a core that still has more than `most_waiting` bytes to decode.
  Result<> drain(Nanos until, std::size_t most_waiting = SIZE_MAX) {
    std::size_t most_taken = 0;
    for (std::size_t cpu = 0; cpu < rings_.size(); ++cpu) {
      const int pipe = instance_->pipe(cpu);
      if (pipe < 0 || rings_[cpu].waiting_bytes() > most_waiting) continue;
      most_taken = std::max(most_taken, TRY(drain_pipe(pipe, format_, until - clock_offset_, rings_[cpu])));
    }
    backlog_ = static_cast<double>(most_taken) / static_cast<double>(buffer_bytes_);
    return Ok{};
  }

  Result<> take_snapshot() {
    // Nothing is decoded during a snapshot. This bounds the memory that each core's pages take meanwhile.
    static constexpr std::size_t kMostBuffersWaiting = 4;
    return snapshotter_.take([this] { return drain(monotonic_now(), kMostBuffersWaiting * buffer_bytes_); });
  }

  // The kernel counts dropped events, but not when they happened. They show as gaps in the trace.
  bool count_dropped(Nanos time) {
    // The check reads a file for each core, so it is not done at every poll.
    constexpr Nanos kDropCheckPeriod = kSecond;
    next_drop_check_ = time + kDropCheckPeriod;
    std::uint32_t count = 0;
    for (std::size_t cpu = 0; cpu < rings_.size(); ++cpu) {
      if (rings_[cpu].silent()) continue;
      const std::uint64_t total = std::max(instance_->dropped(cpu), dropped_[cpu]);
      count += total - std::exchange(dropped_[cpu], total);
    }
    if (count == 0) return false;
    stream_.rare.add(time,
                     [time, count](EventBuilder& builder) { builder.count_unplaced_loss(time, count); });
    return true;
  }

  std::unique_ptr<FtraceInstance> instance_;
  FtraceFormat format_;
  PrevStates prev_states_;
  CaptureOptions options_;
  std::size_t buffer_bytes_ = buffer_size(options_);
  Nanos clock_offset_ = monotonic_clock_offset();
  EventStream stream_;
  LastCounters counters_;
  FtraceTasks tasks_;
  std::vector<FtraceRing> rings_;
  ProcSnapshotter snapshotter_;
  std::vector<std::uint64_t> dropped_;
  std::vector<std::string> warnings_;
  Nanos next_drop_check_ = 0;
  double backlog_ = 0;
  int look_ups_left_ = 0;
  bool needs_snapshot_ = false;
};

Result<> check_our_view() {
  if (access("/proc/self", F_OK) != 0 && access("/proc/1", F_OK) != 0)
    return Error{"ftrace needs /proc, which is not mounted: run mount -t proc proc /proc.", ENOENT};
  if (in_initial_pid_namespace()) return Ok{};
  return Error{fmt::format("ftrace knows only the host's pids, not those of this pid namespace: record from "
                           "the host, or choose "
                           "{}.",
                           option_words().another_source),
               ENOTSUP};
}

// Some upstream kernels report thread states one bit too high. A vendor's kernel of such a version may have
// the fix, and there is no way to tell, so these versions are refused.
Result<PrevStates> running_kernels_states() {
  const std::string release = running_kernel().release;
  const PrevStates states(release);
  if (!states.one_bit_too_high()) return states;
  return Error{
      "Linux " + release +
          fmt::format(" may report wrong thread states to ftrace: use 4.19.9 or later, or choose {}.",
                      option_words().another_source),
      ENOTSUP};
}

}  // namespace

Result<std::unique_ptr<Source>> open_ftrace_source(const CaptureOptions& options) {
  TRY(check_our_view());
  const PrevStates prev_states = TRY(running_kernels_states());
  const std::size_t cpu_slots = TRY(count_cpu_slots());
  // The buffers may take a quarter of the memory and an eighth of the address space. With larger ones, the
  // kernel might kill other processes to find the memory.
  const std::uint64_t memory = std::uint64_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::uint64_t most_bytes = std::min<std::uint64_t>(memory / 4, SIZE_MAX / 8);
  if (std::uint64_t{buffer_size(options)} * online_cpus().size() > most_bytes)
    return Error{fmt::format("The buffers of all cores together would be too large: lower {}.",
                             option_words().buffer_size),
                 E2BIG};

  std::unique_ptr<FtraceInstance> instance = TRY(FtraceInstance::create());
  TRY(instance->open_pipes(cpu_slots));
  // The iowait event fires only while kernel.sched_schedstats is on. That setting is global, so we do not
  // change it.
  const bool schedstats = read_small_file("/proc/sys/kernel/sched_schedstats").value_or("").starts_with('1');
  FtraceFormat format =
      TRY(FtraceFormat::parse([&](const std::string& path) { return instance->read("events/" + path); },
                              {options.interrupts, schedstats}));
  return std::unique_ptr<Source>(std::make_unique<FtraceSource>(std::move(instance), std::move(format),
                                                                prev_states, cpu_slots, options));
}

}  // namespace schedwhy
