#include "capture/perf/perf_source.hpp"

#include <fmt/core.h>

#include "base/option_words.hpp"
#include "capture/perf/perf_events.hpp"
#include "capture/perf/thread_watch.hpp"
#include "capture/proc/proc_access.hpp"
#include "capture/stream.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

struct Cursor {
  Nanos next_time() const { return ring.next_time(); }
  void emit_next(EventBuilder& /*builder*/) { threads->apply(cpu, ring.take()); }
  static void release() {}

  CpuId cpu;
  PerfRing ring;
  PerfThreads* threads;
};

class PerfSource final : public Source {
 public:
  PerfSource(PerfEvents events, std::size_t cpu_slots, const CaptureOptions& options)
      : events_(std::move(events)),
        options_(options),
        cpu_slots_(cpu_slots),
        stream_(cpu_slots, options),
        threads_(stream_.builder, cpu_slots, ThreadWatch::read_zombie),
        watch_(threads_, stream_.rare, cpu_slots) {
    const Nanos clock_offset = monotonic_clock_offset();
    for (const PerfBuffer& buffer : events_.buffers()) {
      cursors_.push_back({buffer.cpu(), {buffer.control(), buffer.data(), clock_offset}, &threads_});
      covered_.add(buffer.cpu());
    }
    if (events_.warning()) warnings_.push_back(*events_.warning());
    if (const Result<> proc = check_proc(); !proc)
      warnings_.push_back(proc.error().message + " Until then, the kernel's counters are left out.");
  }

  Result<TraceInfo> start() override {
    attached_ = TRY(events_.watch_targets(options_));
    if (auto warning = attached_.warning("perf cannot see what it does")) warnings_.push_back(*warning);
    // The records are incomplete until the last event is open, so the earlier ones are discarded.
    for (Cursor& cursor : cursors_) cursor.ring.discard();
    const Nanos attached_at = monotonic_now();
    for (const Tid pid : attached_.refused) watch_.adopt_hidden(pid);
    for (const Tid pid : attached_.pids) {
      stream_.rare.add(attached_at, [this, pid](EventBuilder&) { threads_.follow(pid); });
      for (const Tid tid : list_threads(pid)) {
        if (events_.watches(tid)) watch_.adopt(pid, tid, attached_at);
      }
    }
    const Nanos end = monotonic_now();
    stream_.rare.add(end, [end](EventBuilder& builder) { builder.end_snapshot(end, {}); });
    return describe_trace("perf", {.switches = true}, options_);
  }

  Result<> follow(std::uint32_t pid) override {
    if (!TRY(events_.watch_thread(pid, pid))) return exited_during_attach(pid);
    const Nanos time = monotonic_now();
    stream_.rare.add(time, [this, pid](EventBuilder&) { threads_.follow(pid); });
    watch_.adopt(pid, pid, time);
    return Ok{};
  }

  EventStream& stream() override { return stream_; }

  Result<> poll(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    drain();
    if (now >= next_core_check_) check_cores(now);
    TRY(stream_.deliver(now - EventStream::kLag, cursors_, sink));
    watch_.refresh(now);
    if (std::exchange(first_poll_, false)) watch_missed_threads();
    return Ok{};
  }

  Result<> stop(const BatchSink& sink) override {
    // Deliver first, so that the last snapshot includes the newest threads.
    const Nanos now = monotonic_now();
    drain();
    TRY(stream_.deliver(now - EventStream::kLag, cursors_, sink));
    watch_.snapshot_all();
    drain();
    const Nanos end = monotonic_now() + 1;
    // If the previous drain found a loss, this one marks its end.
    drain();
    events_.stop();
    return stream_.deliver(end, cursors_, sink);
  }

  double backlog() const override {
    double fullest = 0;
    for (const Cursor& cursor : cursors_) fullest = std::max(fullest, cursor.ring.fill());
    return fullest;
  }

  std::vector<std::string> take_warnings() override {
    if (const std::vector<Tid> hidden = threads_.take_hidden(); !hidden.empty()) {
      warnings_.push_back(fmt::format(
          "Process {}{} ran a program that is setuid, has capabilities or cannot be read, so the kernel took "
          "its "
          "perf events away. What it and its children did is unknown: record with sudo, or use {}.",
          hidden.front(), hidden.size() > 1 ? fmt::format(" (and {} more)", hidden.size() - 1) : "",
          option_words().proc_source));
    }
    return std::exchange(warnings_, {});
  }

 private:
  void drain() {
    for (Cursor& cursor : cursors_) cursor.ring.drain();
  }

  // A thread whose clone was in progress while we attached may have neither inherited the events nor been
  // listed in /proc.
  void watch_missed_threads() {
    std::vector<Tid> pids = options_.pids;
    for (const Tid pid : find_descendants(options_)) {
      if (threads_.saw_birth_of(pid) || std::ranges::count(attached_.refused, pid) != 0) continue;
      pids.push_back(pid);
      stream_.rare.add(monotonic_now(), [this, pid](EventBuilder&) { threads_.follow(pid); });
    }
    for (const Tid pid : pids) {
      for (const Tid tid : list_threads(pid)) {
        if (events_.watches(tid) || threads_.saw_birth_of(tid)) continue;
        const Result<bool> watched = events_.watch_thread(pid, tid);
        if (watched && *watched) watch_.adopt(pid, tid, monotonic_now());
        if (watched) continue;
        warnings_.push_back(watched.error().message);
        if (watched.error().code == EMFILE) return;
        break;
      }
    }
  }

  // A core that was plugged in later has no events, so from then on any thread may run there unseen.
  void check_cores(Nanos now) {
    // How often to look for such a core, as long as one could still be added.
    constexpr Nanos kCoreCheckPeriod = 5 * kPollPeriod;
    next_core_check_ = covered_.size() == cpu_slots_ ? kEndOfTime : now + kCoreCheckPeriod;
    for (const CpuId cpu : online_cpus().list()) {
      if (cpu >= cpu_slots_ || covered_.contains(cpu)) continue;
      covered_.add(cpu);
      stream_.rare.add(now, [this, cpu, now](EventBuilder&) {
        threads_.apply(cpu, {.time = now, .kind = PerfRecord::Kind::loss_begin});
      });
      warnings_.push_back(fmt::format(
          "Core {} was added during the recording, and perf cannot see what ran there: record again.", cpu));
    }
  }

  PerfEvents events_;
  CaptureOptions options_;
  Attached attached_;
  std::size_t cpu_slots_;
  EventStream stream_;
  PerfThreads threads_;
  ThreadWatch watch_;
  std::vector<Cursor> cursors_;
  CpuSet covered_;
  std::vector<std::string> warnings_;
  Nanos next_core_check_ = 0;
  bool first_poll_ = true;
};

}  // namespace

Result<std::unique_ptr<Source>> open_perf_source(const CaptureOptions& options) {
  if (!options.has_targets() || !options.cgroups.empty()) {
    return Error{fmt::format("The perf source follows only processes, not {}: give {}, use sudo, "
                             "or use {}.",
                             options.cgroups.empty() ? "the whole system" : "a cgroup",
                             option_words().process_target, option_words().proc_source),
                 ENOTSUP};
  }
  const std::size_t cpu_slots = TRY(count_cpu_slots());
  PerfEvents events = TRY(PerfEvents::create(options, cpu_slots));
  TRY(check_preemptions_are_flagged());
  (void)TRY(events.watch_targets(options));
  return std::unique_ptr<Source>(std::make_unique<PerfSource>(std::move(events), cpu_slots, options));
}

}  // namespace schedwhy
