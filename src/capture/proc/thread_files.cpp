#include "capture/proc/thread_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {

ThreadFiles::ThreadFiles(std::uint32_t pid, std::uint32_t tid, Keep keep)
    : folder_(fmt::format("/proc/{}/task/{}/", pid, tid)), keep_(keep) {}

// Returns empty text on failure. An open file stays bound to its thread, so after a reuse of the tid it fails
// and does not show the new thread.
std::string_view ThreadFiles::read(File file, Buffer& buffer) {
  constexpr std::array kNames{"schedstat", "stat", "sched"};
  Descriptor& descriptor = files_[file];
  if (!descriptor) descriptor = Descriptor(open((folder_ + kNames[file]).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = descriptor ? pread(descriptor.get(), buffer.data(), buffer.size(), 0) : 0;
  if (keep_ == Keep::closed) descriptor.reset();
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

KernelCounters ThreadFiles::read_counts(Buffer& buffer) {
  KernelCounters counts;
  const std::string_view sched = read(kSched, buffer);
  counts.migrations = find_sched_count(sched, "se.nr_migrations");
  counts.voluntary = find_sched_count(sched, "nr_voluntary_switches");
  counts.involuntary = find_sched_count(sched, "nr_involuntary_switches");
  if (counts.voluntary) return counts;
  // Before Linux 6.15, `sched` needs CONFIG_SCHED_DEBUG.
  const std::string status = read_small_file(folder_ + "status").value_or("");
  counts.voluntary = parse_number<std::int64_t>(find_line(status, "voluntary_ctxt_switches:").value_or(""));
  counts.involuntary =
      parse_number<std::int64_t>(find_line(status, "nonvoluntary_ctxt_switches:").value_or(""));
  return counts;
}

ThreadFiles::Change ThreadFiles::refresh() {
  Buffer buffer;
  const std::optional<ProcSchedstat> times = parse_proc_schedstat(read(kSchedstat, buffer));
  // The last step of an exit may not change the times, so an exiting thread is always read in full.
  if (times && times->runs > 0 && times == times_ && !stat_.exiting) return Change::none;

  KernelCounters counters = read_counts(buffer);
  std::optional<ProcStat> stat = parse_proc_stat(read(kStat, buffer));
  if (!stat) return Change::vanished;
  // With its accounting off, an old kernel prints zeros for threads that have certainly run.
  if (times && (times->runs > 0 || counters.voluntary.value_or(0) + counters.involuntary.value_or(0) == 0)) {
    counters.running_ns = times->running_ns;
    counters.queued_ns = times->queued_ns;
  }
  const bool changed = counters != counters_ || *stat != stat_;
  times_ = times;
  counters_ = counters;
  stat_ = std::move(*stat);
  return changed ? Change::some : Change::none;
}

}  // namespace schedwhy
