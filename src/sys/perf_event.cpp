#include "sys/perf_event.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/option_words.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/lockdown.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {
namespace {

// The dummy event counts nothing. The context-switches counter would need permission to observe the kernel.
perf_event_attr dummy_event() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  attr.sample_id_all = 1;
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  return attr;
}

Result<Descriptor> open_event(perf_event_attr attr, std::uint32_t tid, int cpu) {
  Descriptor event = open_perf_event(attr, static_cast<int>(tid), cpu);
  if (!event) return explain_perf_refusal(errno);
  return event;
}

Result<Mapping> map_buffer(const Descriptor& event, std::size_t size, int protection) {
  Result<Mapping> mapping = map_shared(event.get(), size, protection);
  if (mapping || (mapping.error().code != EPERM && mapping.error().code != ENOMEM)) return mapping;
  return Error{
      "The limit on locked memory leaves no room for perf's buffers: raise it with ulimit -l, or end your "
      "other perf recordings.",
      ENOMEM};
}

}  // namespace

Descriptor open_perf_event(perf_event_attr attr, int tid, int cpu) {
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

Result<PerfBuffer> PerfBuffer::create(CpuId cpu, std::size_t bytes) {
  // An event of our own owns the buffer, so that the buffer outlives any target. Because that event is bound
  // to a thread, it can be opened even for an offline core.
  perf_event_attr attr = dummy_event();
  attr.disabled = 1;
  // This makes a kernel without switch records refuse now, and not later.
  attr.context_switch = 1;
  return owned_by(TRY(open_event(attr, 0, cpu)), cpu, bytes);
}

Result<PerfBuffer> PerfBuffer::of_core(perf_event_attr attr, CpuId cpu, std::size_t bytes) {
  // Nobody waits for the buffer, so the kernel should not raise an interrupt when it is half full.
  attr.watermark = 1;
  attr.wakeup_watermark = static_cast<std::uint32_t>(bytes);
  Descriptor event = open_perf_event(attr, -1, cpu);
  if (!event) return system_error("Cannot open a perf event for a whole core");
  return owned_by(std::move(event), cpu, bytes);
}

Result<PerfBuffer> PerfBuffer::owned_by(Descriptor event, CpuId cpu, std::size_t bytes) {
  PerfBuffer buffer;
  buffer.cpu_ = cpu;
  buffer.owner_ = std::move(event);
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  buffer.mapping_ = TRY(map_buffer(buffer.owner_, page + bytes, PROT_READ | PROT_WRITE));
  buffer.data_ = {buffer.mapping_.get() + page, bytes};
  return buffer;
}

Result<Descriptor> PerfBuffer::watch(std::uint32_t tid) const {
  perf_event_attr attr = dummy_event();
  attr.inherit = 1;
  attr.context_switch = 1;
  attr.task = 1;
  attr.comm = 1;
  attr.comm_exec = 1;
  attr.mmap = 1;
  Descriptor event = TRY(open_event(attr, tid, cpu_));
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner_.get()) != 0) {
    // The event of a thread that has exited meanwhile may be gone too.
    return explain_perf_refusal(errno == ENODEV ? ESRCH : errno);
  }
  return event;
}

Descriptor PerfBuffer::attach(const perf_event_attr& attr, int tid) const {
  Descriptor event = open_perf_event(attr, tid, cpu_);
  if (event && ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner_.get()) != 0) event.reset();
  return event;
}

Result<PerfThreadBuffer> PerfThreadBuffer::create(std::uint32_t tid, std::size_t bytes) {
  perf_event_attr attr = dummy_event();
  attr.context_switch = 1;
  attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  PerfThreadBuffer buffer;
  buffer.event_ = TRY(open_event(attr, tid, -1));
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  // With a read-only mapping, the kernel overwrites old records and does not wait for the reader.
  buffer.mapping_ = TRY(map_buffer(buffer.event_, page + bytes, PROT_READ));
  buffer.data_ = {buffer.mapping_.get() + page, bytes};
  return buffer;
}

// Before Linux 4.17 a preemption looks like a voluntary switch, and nothing but the version says so.
Result<> check_preemptions_are_flagged() {
  if (running_kernel().version() >= KernelVersion{4, 17}) return Ok{};
  return Error{
      fmt::format("Before Linux 4.17, perf does not say which switches are preemptions: use sudo, or {}.",
                  option_words().proc_source),
      ENOTSUP};
}

bool can_open_events_on(CpuId cpu) { return static_cast<bool>(open_event(dummy_event(), 0, cpu)); }

std::optional<bool> is_on_core(std::uint32_t tid) {
  // The clock of a thread's event runs only while the thread does, and a read brings it up to date.
  perf_event_attr attr = dummy_event();
  attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  const Result<Descriptor> event = open_event(attr, tid, -1);
  std::array<std::uint64_t, 2> count_and_time{};
  if (!event || read(event->get(), count_and_time.data(), sizeof count_and_time) <= 0) return std::nullopt;
  return count_and_time[1] > 0;
}

Error explain_perf_refusal(int code, PerfFallback fallback) {
  const std::string setting = read_small_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
  const int paranoid = parse_number<int>(trim(setting)).value_or(0);
  if (code == EACCES && paranoid > 2) {
    return {
        fmt::format("kernel.perf_event_paranoid is {}, which keeps perf from ordinary users: use sudo, or "
                    "allow it for one's own processes with sudo sysctl kernel.perf_event_paranoid=2.",
                    paranoid),
        code};
  }
  const auto or_proc = [fallback](std::string_view lead) {
    return fallback == PerfFallback::none ? "." : fmt::format("{} {}.", lead, option_words().proc_source);
  };
  switch (code) {
    case EACCES:
      return {"A security policy such as SELinux denies perf_event_open: use sudo" + or_proc(", or"), code};
    case EPERM:
      if (Result<> open = check_not_locked_down("perf events in the kernel"); !open) return open.error();
      return {
          "A seccomp filter, such as Docker's default one, forbids perf_event_open: start the container "
          "with --cap-add PERFMON" +
              or_proc(", or use"),
          code};
    case ENOSYS:
    case ENOENT:
      return {"This kernel or sandbox has no perf events (CONFIG_PERF_EVENTS)" + or_proc(": use"), code};
    case EINVAL:
    case E2BIG:
      return {"This kernel has no perf switch records, which came with Linux 4.3" + or_proc(": use"), code};
    case EMFILE:
      return {
          "The limit on open files is too low for perf, which needs one for each thread on each core: "
          "raise it with ulimit -n" +
              or_proc(", or use"),
          code};
    default: return system_error("Cannot open a perf event", code);
  }
}

}  // namespace schedwhy
