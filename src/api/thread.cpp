#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/boundary.hpp"
#include "api/conversions.hpp"
#include "api/counter_readings.hpp"
#include "api/switch_log.hpp"
#include "capture/proc_task.hpp"
#include "render/escape.hpp"
#include "sys/proc_thread.hpp"

using namespace schedwhy;
using namespace schedwhy::api;

// Has either `switches` or `totals`.
struct schedwhy_thread : Handle {
  ThreadInfo info;  // only its pid, tid and name are set
  std::string warnings;
  std::optional<SwitchLog> switches;
  std::optional<CounterReadings> totals;

  // Only the watched thread touches these.
  bool in_frame = false;
  CounterReadings::Reading frame_start;
  SwitchLog::Position frame_position = 0;
};

namespace {

constexpr std::size_t kDefaultCapacity = 2000;

Result<> open_log(schedwhy_thread& thread, std::string_view source, std::size_t capacity) {
  if (source != "proc") {
    Result<SwitchLog> log = SwitchLog::open(thread.info.tid, capacity);
    if (log && log->capacity() < capacity) {
      thread.warnings = fmt::format(
          "The limit on locked memory leaves room for {} intervals, not {}: raise it with ulimit -l.\n",
          log->capacity(), capacity);
    }
    if (log || source == "perf" || log.error().code == ESRCH) {
      thread.switches = TRY(std::move(log));
      return Ok{};
    }
    thread.warnings = "There are totals, and no intervals. " + printable(log.error().message) + "\n";
  }
  if (!thread.totals.emplace(thread.info.tid, capacity).sees_queued_time())
    thread.warnings += "Without /proc/PID/schedstat, only the running time is known.\n";
  return Ok{};
}

Result<std::unique_ptr<schedwhy_thread>> open_thread(const schedwhy_thread_options& options) {
  const std::string_view source = options.source != nullptr ? options.source : "auto";
  if (source != "auto" && source != "perf" && source != "proc")
    return misuse(
        fmt::format("A thread's source is perf or proc, not '{}'. A history has the others.", source));
  if (options.capacity > SwitchLog::kMostIntervals)
    return misuse(fmt::format("capacity must be at most {}.", SwitchLog::kMostIntervals));
  TRY(check_not_negative(options.tid, "tid"));

  auto thread = std::make_unique<schedwhy_thread>();
  thread->info.pid = getpid();
  thread->info.tid = options.tid != 0 ? options.tid : calling_tid();
  if (syscall(SYS_tgkill, thread->info.pid, thread->info.tid, 0) != 0 && errno == ESRCH)
    return Error{fmt::format("This process has no thread {}: gettid() gives a thread's.", thread->info.tid),
                 ESRCH};
  if (const auto task = proc_is_ours() ? read_proc_task(thread->info.pid, thread->info.tid, WithCounters::no)
                                       : std::nullopt)
    thread->info.name = task->report.note.thread.name;
  TRY(open_log(*thread, source, options.capacity != 0 ? options.capacity : kDefaultCapacity));
  return thread;
}

Result<> check_own(const schedwhy_thread* thread) {
  TRY(check_handle(thread));
  if (thread->info.tid == calling_tid()) return Ok{};
  return misuse(
      fmt::format("Only thread {} may bracket its frames: open a handle for each thread.", thread->info.tid));
}

TimeSplit sum_of(SwitchLog::Walk& walk, TimeRange range) {
  IntervalSum sum;
  for (DescribedInterval interval; walk.next(interval);) sum.add(interval);
  return sum.split(range, false);
}

}  // namespace

schedwhy_status schedwhy_thread_open(const schedwhy_thread_options* options, schedwhy_thread** thread) {
  return hand_out(thread, [&]() -> Result<std::unique_ptr<schedwhy_thread>> {
    return open_thread(TRY(read_options(options)));
  });
}

void schedwhy_thread_close(schedwhy_thread* thread) { close_handle(thread); }

schedwhy_status schedwhy_thread_info(schedwhy_thread* thread, schedwhy_info* info) {
  return guarded([&]() -> Result<> {
    TRY(check_handle(thread));
    const std::optional<SwitchLog>& switches = thread->switches;
    return write_result(info, {.size = 0,
                               .sees = switches ? std::uint32_t{SCHEDWHY_SEES_SWITCHES} : 0,
                               .source = switches ? "perf" : "proc",
                               .warnings = thread->warnings.c_str(),
                               .start_ns = switches ? switches->opened_at() : thread->totals->opened_at(),
                               .end_ns = monotonic_now(),
                               .lost_events = 0});
  });
}

schedwhy_status schedwhy_frame_begin(schedwhy_thread* thread) {
  return guarded([&]() -> Result<> {
    TRY(check_own(thread));
    thread->in_frame = true;
    if (thread->totals) {
      thread->frame_start = thread->totals->take_reading();
    } else {
      thread->frame_position = thread->switches->head();
      thread->frame_start.time = monotonic_now();
    }
    return Ok{};
  });
}

schedwhy_status schedwhy_frame_end(schedwhy_thread* thread, schedwhy_split* frame) {
  return guarded([&]() -> Result<> {
    TRY(check_own(thread));
    TRY(check_result(frame));
    if (!std::exchange(thread->in_frame, false))
      return misuse("No frame has begun: call schedwhy_frame_begin first.");
    if (thread->totals) {
      const CounterReadings::Reading now = thread->totals->take_reading();
      return write_result(frame, split_to_c(CounterReadings::between(thread->frame_start, now)));
    }

    const TimeRange range{thread->frame_start.time, monotonic_now()};
    SwitchLog::Walk walk(*thread->switches, range, true);
    TimeSplit split = sum_of(walk, range);
    if (!split.lost_events)
      split.lost_events = std::max<std::int64_t>(walk.lost_since(thread->frame_position), 1);
    return write_result(frame, split_to_c(split));
  });
}

schedwhy_status schedwhy_thread_split(schedwhy_thread* thread, int64_t start_ns, int64_t end_ns,
                                      schedwhy_split* split) {
  return guarded([&]() -> Result<> {
    TRY(check_handle(thread));
    if (thread->totals && end_ns > monotonic_now()) end_ns = thread->totals->take_reading().time;
    const TimeRange range = TRY(past_range(start_ns, end_ns));
    if (thread->totals) return write_result(split, split_to_c(thread->totals->split(range)));
    SwitchLog::Walk walk(*thread->switches, range, thread->info.tid == calling_tid());
    return write_result(split, split_to_c(sum_of(walk, range)));
  });
}

schedwhy_status schedwhy_thread_intervals(schedwhy_thread* thread, int64_t start_ns, int64_t end_ns,
                                          schedwhy_interval_fn visit, void* user) {
  return guarded([&]() -> Result<> {
    TRY(check_handle(thread));
    if (visit == nullptr) return null_argument("The visitor");
    if (thread->totals)
      return Error{"This thread has totals, and no intervals: schedwhy_thread_info says why.", ENOTSUP};
    SwitchLog::Walk walk(*thread->switches, TRY(past_range(start_ns, end_ns)),
                         thread->info.tid == calling_tid());
    for (DescribedInterval found; walk.next(found);) {
      const schedwhy_interval interval = interval_to_c(found, thread->info);
      if (visit(&interval, user) != 0) break;
      TRY(check_handle(thread));  // the visitor may have forked
    }
    return Ok{};
  });
}
