#include "capture/perf/perf_events.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/option_words.hpp"
#include "capture/proc/proc_access.hpp"
#include "sys/descriptor_limit.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kKibibyte = 1024;
// These are left for the trace file, the command and /proc.
constexpr std::size_t kSpareDescriptors = 16;

// Offline cores are included, because an event for such a core could not be added later to the threads that
// have inherited the other events.
CpuSet cores_to_cover(std::size_t cpu_slots) {
  CpuSet cpus = present_cpus();
  if (!cpus.empty()) return cpus;
  // Without /sys, find the cores by trying. The kernel refuses the number of a core that cannot exist.
  for (CpuId cpu = 0; cpu < cpu_slots && (cpu == 0 || can_open_events_on(cpu)); ++cpu) cpus.add(cpu);
  return cpus;
}

Result<std::vector<PerfBuffer>> create_buffers(const CpuSet& cpus, std::size_t bytes) {
  std::vector<PerfBuffer> buffers;
  for (const CpuId cpu : cpus.list()) buffers.push_back(TRY(PerfBuffer::create(cpu, bytes)));
  return buffers;
}

}  // namespace

Result<PerfEvents> PerfEvents::create(const CaptureOptions& options, std::size_t cpu_slots) {
  // The largest buffer that may be asked for, which is 1 GiB.
  constexpr std::size_t kLargest = kKibibyte << 20;
  // By default every user may lock this much for each core. Getting no more than this deserves no warning,
  // unless the user asked for more.
  constexpr std::size_t kAllowance = 512 * kKibibyte;
  // The most that we try to lock for a core if the user gave no size.
  constexpr std::size_t kLargestDefault = 8 * kAllowance;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const bool asked = options.buffer_bytes != 0;
  const std::size_t wanted =
      std::clamp(buffer_size_for(options, cpu_slots), page, asked ? kLargest : kLargestDefault);

  PerfEvents events;
  events.descriptor_limit_ = descriptor_budget();
  const CpuSet cpus = cores_to_cover(cpu_slots);
  std::size_t bytes = wanted;
  auto buffers = create_buffers(cpus, bytes);
  while (!buffers && buffers.error().code == ENOMEM && bytes > page)
    buffers = create_buffers(cpus, bytes /= 2);
  events.buffers_ = TRY(std::move(buffers));
  if (bytes < (asked ? wanted : kAllowance)) {
    events.warning_ = fmt::format(
        "The limit on locked memory leaves {} KiB of buffer for each core, not {} KiB, so events may be "
        "lost: "
        "raise it with ulimit -l.",
        bytes / kKibibyte, wanted / kKibibyte);
  }
  if (options.follows_command) TRY(events.check_room());
  return events;
}

Result<> PerfEvents::check_room() const {
  const std::size_t needed = events_.size() + 2 * buffers_.size() + kSpareDescriptors;
  if (needed > descriptor_limit_) return explain_perf_refusal(EMFILE);
  return Ok{};
}

Result<bool> PerfEvents::watch_thread(std::uint32_t pid, std::uint32_t tid) {
  TRY(check_room());
  for (const PerfBuffer& buffer : buffers_) {
    Result<Descriptor> event = buffer.watch(tid);
    if (event) {
      events_.push_back(std::move(*event));
      continue;
    }
    const int code = event.error().code;
    if (code == ESRCH) return false;
    if (code != EACCES && code != EPERM) return event.error();
    // An exiting thread has no address space left, and older kernels refuse an event for it.
    if (has_ended(pid, tid)) return false;
    return Error{
        fmt::format("Process {} is another user's, or is setuid or not dumpable, so perf may not watch "
                    "it: use sudo, or {}.",
                    pid, option_words().proc_source),
        code};
  }
  tids_.insert(tid);
  return true;
}

Result<> PerfEvents::watch_process(std::uint32_t pid) {
  TRY(check_visible(pid));
  // A thread that is born during a pass may have inherited all, some or none of the events, so the next pass
  // gives it its own.
  bool found_more = true;
  for (int pass = 0; found_more && pass < kMostAttachPasses; ++pass) {
    found_more = false;
    for (const std::uint32_t tid : list_threads(pid)) {
      if (!watches(tid) && TRY(watch_thread(pid, tid))) found_more = true;
    }
  }
  return check_visible(pid);
}

Result<Attached> PerfEvents::watch_targets(const CaptureOptions& options) {
  return attach_to_targets(options, [this](std::uint32_t pid) { return watch_process(pid); });
}

}  // namespace schedwhy
