#include "api/totals_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "sys/proc_thread.hpp"

namespace schedwhy::api {
namespace {

// As pthread_getcpuclockid makes it, which takes no tid. It works for the threads of our own process.
Nanos cpu_time_of(std::uint32_t tid) {
  constexpr std::uint32_t kThreadSchedClock = 6;
  timespec time{};
  if (clock_gettime(static_cast<clockid_t>(~tid << 3 | kThreadSchedClock), &time) != 0)
    return SCHEDWHY_UNKNOWN;
  return time.tv_sec * kSecond + time.tv_nsec;
}

std::int64_t growth(std::int64_t from, std::int64_t to) {
  return from >= 0 && to >= from ? to - from : SCHEDWHY_UNKNOWN;
}

}  // namespace

TotalsLog::TotalsLog(std::uint32_t tid, std::size_t capacity) : tid_(tid), readings_(2 * capacity + 1) {
  if (proc_is_ours()) {
    schedstat_ =
        Descriptor(open(fmt::format("/proc/self/task/{}/schedstat", tid).c_str(), O_RDONLY | O_CLOEXEC));
  }
  if (read_queued() < 0) schedstat_.reset();
  opened_at_ = take_reading().time;
}

Nanos TotalsLog::read_queued() const {
  std::array<char, 80> text;
  const ssize_t size = schedstat_ ? pread(schedstat_.get(), text.data(), text.size(), 0) : -1;
  const auto stat = parse_proc_schedstat({text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
  // A kernel that does not keep these figures prints zeros.
  return stat && stat->runs > 0 ? stat->queued_ns : SCHEDWHY_UNKNOWN;
}

TotalsLog::Reading TotalsLog::take_reading() {
  // Reading the CPU clock can itself end a time slice. The wait would then be on one side of `time` and in
  // the total of the other, so a reading that was interrupted is taken again.
  constexpr Nanos kUninterrupted = 100 * kMicrosecond;
  Reading reading;
  for (int tries = 0; tries < 3; ++tries) {
    const Nanos began = monotonic_now();
    reading.running = cpu_time_of(tid_);
    reading.queued = read_queued();
    if (rusage usage{}; tid_ == calling_tid() && getrusage(RUSAGE_THREAD, &usage) == 0) {
      reading.voluntary = usage.ru_nvcsw;
      reading.involuntary = usage.ru_nivcsw;
    }
    reading.time = monotonic_now();
    if (reading.time - began < kUninterrupted) break;
  }
  const std::lock_guard lock(mutex_);
  readings_[next_] = reading;
  next_ = (next_ + 1) % readings_.size();
  return reading;
}

schedwhy_split TotalsLog::between(const Reading& first, const Reading& last) {
  schedwhy_split split{};
  split.basis = SCHEDWHY_BASIS_TOTALS;
  split.start_ns = first.time;
  split.end_ns = last.time;
  // The totals are on another clock, and are not read at the same instant.
  const Nanos wall = last.time - first.time;
  split.running_ns = std::min(growth(first.running, last.running), wall);
  split.preempted_ns = split.running_ns < 0
                           ? SCHEDWHY_UNKNOWN
                           : std::min(growth(first.queued, last.queued), wall - split.running_ns);
  split.waiting_ns = split.preempted_ns < 0 ? SCHEDWHY_UNKNOWN : wall - split.running_ns - split.preempted_ns;
  split.wakeup_delay_ns = split.migrations = SCHEDWHY_UNKNOWN;
  split.voluntary = growth(first.voluntary, last.voluntary);
  split.involuntary = growth(first.involuntary, last.involuntary);
  // It never gave up its core, so the rest went to interrupts or to a virtual machine's host.
  if (split.voluntary == 0 && split.waiting_ns > 0) split.waiting_ns = 0;
  settle(split);
  return split;
}

schedwhy_split TotalsLog::split(TimeRange range) {
  Reading first{.time = range.end};
  Reading last{.time = range.start};
  {
    const std::lock_guard lock(mutex_);
    for (const Reading& reading : readings_) {
      if (reading.time < std::max(range.start, opened_at_) || reading.time > range.end) continue;
      if (reading.time <= first.time) first = reading;
      if (reading.time >= last.time) last = reading;
    }
  }
  schedwhy_split split = first.time < last.time ? between(first, last) : between({}, {});
  split.start_ns = range.start;
  split.end_ns = range.end;
  settle(split);
  return split;
}

}  // namespace schedwhy::api
