#include "process/period.hpp"

#include <ctime>

namespace schedwhy::process {
namespace {

// This is two ticks at the slowest tick rate. In a shorter period, even a running thread's time may not have
// grown.
constexpr Nanos kShortestStarvation = 20 * kMillisecond;

std::optional<std::int64_t> gain(std::optional<std::int64_t> now, std::optional<std::int64_t> before) {
  if (!now || !before || *now < *before) return std::nullopt;
  return *now - *before;
}

// The kernel adds a wait for a core to its total only when the wait ends. A starving thread would therefore
// show no wait at first, and too much later. This spreads the wait over the periods in which it happened.
void spread_wait(Task& task, const Baseline& baseline) {
  Period& period = task.period;
  Counters& gained = period.gained;
  if (!gained.queued_ns || !gained.running_ns || !baseline.runnable.has_value()) return;
  const Nanos reported_before = std::min(*gained.queued_ns, task.unbooked_wait);
  const Nanos fresh = *gained.queued_ns - reported_before;
  period.starved = *baseline.runnable && task.stat.state == 'R' && gained.runs == 0 &&
                   gained.running_ns == 0 && period.cpu_ticks == 0 && period.length >= kShortestStarvation;
  if (*period.starved) {
    task.unbooked_wait += std::max<Nanos>(period.length - fresh, 0) - reported_before;
    gained.queued_ns = period.length;
  } else {
    task.unbooked_wait = 0;
    gained.queued_ns = std::min(fresh, std::max<Nanos>(period.length - *gained.running_ns, 0));
  }
}

}  // namespace

Baseline Baseline::of(const Task& task) {
  return {task.read_at, task.stat.cpu_ticks, task.counters, task.stat.state == 'R'};
}

Baseline Baseline::at_birth(Nanos time) { return {time, 0, {0, 0, 0, 0, 0, 0}, std::nullopt}; }

void close_period(Task& task, const Baseline& baseline) {
  const Counters& now = task.counters;
  const Counters& before = baseline.counters;
  task.period = {
      .length = std::max<Nanos>(task.read_at - baseline.time, 0),
      .cpu_ticks = gain(task.stat.cpu_ticks, baseline.cpu_ticks),
      .gained = {gain(now.running_ns, before.running_ns), gain(now.queued_ns, before.queued_ns),
                 gain(now.runs, before.runs), gain(now.voluntary, before.voluntary),
                 gain(now.involuntary, before.involuntary), gain(now.migrations, before.migrations)},
  };
  spread_wait(task, baseline);
}

Nanos time_since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace schedwhy::process
