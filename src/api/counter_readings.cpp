#include "api/counter_readings.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "api/boundary.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::api {
namespace {

// pthread_getcpuclockid takes no tid, so this makes the same clock id by hand. It works only for the threads
// of our own process.
std::optional<Nanos> cpu_time_of(std::uint32_t tid) {
  constexpr std::uint32_t kThreadSchedClock = 6;
  timespec time{};
  if (clock_gettime(static_cast<clockid_t>(~tid << 3 | kThreadSchedClock), &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

KernelCounters counters_of(const CounterReadings::Reading& reading) {
  const auto known = [](std::int64_t value) { return value >= 0 ? std::optional(value) : std::nullopt; };
  return {known(reading.running), known(reading.queued), known(reading.voluntary), known(reading.involuntary),
          std::nullopt};
}

}  // namespace

CounterReadings::CounterReadings(std::uint32_t tid, std::size_t capacity)
    : tid_(tid), readings_(2 * capacity + 1) {
  if (proc_is_ours()) {
    schedstat_ =
        Descriptor(open(fmt::format("/proc/self/task/{}/schedstat", tid).c_str(), O_RDONLY | O_CLOEXEC));
  }
  if (!read_queued()) schedstat_.reset();
  opened_at_ = take_reading().time;
}

std::optional<Nanos> CounterReadings::read_queued() const {
  std::array<char, 80> text;
  const ssize_t size = schedstat_ ? pread(schedstat_.get(), text.data(), text.size(), 0) : -1;
  const auto stat = parse_proc_schedstat({text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
  // A kernel that does not keep these figures prints zeros.
  return stat && stat->runs > 0 ? std::optional<Nanos>(stat->queued_ns) : std::nullopt;
}

CounterReadings::Reading CounterReadings::take_reading() {
  // Reading the CPU clock can itself end a time slice. The wait would then be on one side of `time` and in
  // the total of the other, so a reading that was interrupted is taken again.
  constexpr Nanos kUninterrupted = 100 * kMicrosecond;
  constexpr int kMostTries = 3;
  Reading reading;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const Nanos began = monotonic_now();
    reading.running = cpu_time_of(tid_).value_or(-1);
    reading.queued = read_queued().value_or(-1);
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

TimeSplit CounterReadings::between(const Reading& first, const Reading& last) {
  return split_by_counters({first.time, last.time}, counters_of(first), counters_of(last));
}

TimeSplit CounterReadings::split(TimeRange range) {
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
  TimeSplit split = first.time < last.time ? between(first, last) : TimeSplit();
  split.range = range;
  return split;
}

}  // namespace schedwhy::api
