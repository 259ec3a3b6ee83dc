#include "api/switch_log.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <bit>

#include "api/boundary.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::api {
namespace {

constexpr IntervalKind kRunning{State::running, Detail::none};
constexpr IntervalKind kPreempted{State::queued, Detail::preempted};
constexpr IntervalKind kWaiting{State::unknown, Detail::off_core};

std::optional<CpuId> cpu_if_known(int cpu) {
  return cpu >= 0 ? std::optional(static_cast<CpuId>(cpu)) : std::nullopt;
}

// Finds the state and the core of another thread, which may not switch for a long time.
std::pair<IntervalKind, std::optional<CpuId>> locate(std::uint32_t tid) {
  const std::optional<bool> on_core = is_on_core(tid);
  const std::optional<ProcStat> stat =
      proc_is_ours()
          ? parse_proc_stat(read_small_file(fmt::format("/proc/self/task/{}/stat", tid)).value_or(""))
          : std::nullopt;
  const std::optional<CpuId> cpu = stat ? std::optional(stat->cpu) : std::nullopt;
  if (on_core == true) return {kRunning, cpu};
  return {on_core && stat && stat->state != 'R' ? kWaiting : kUnwatchedInterval, cpu};
}

}  // namespace

Result<SwitchLog> SwitchLog::open(std::uint32_t tid, std::size_t intervals) {
  TRY(check_preemptions_are_flagged());
  // The kernel may be writing a record past the head, and the state before a range takes one more.
  constexpr std::size_t kSlack = 2 * kRecordSize;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t bytes = std::max(page, std::bit_ceil((intervals + 1) * 2 * kRecordSize + kSlack));
  Result<PerfThreadBuffer> buffer = PerfThreadBuffer::create(tid, bytes);
  while (!buffer && buffer.error().code == ENOMEM && bytes > page)
    buffer = PerfThreadBuffer::create(tid, bytes /= 2);

  SwitchLog log;
  log.buffer_ = TRY(std::move(buffer));
  log.reach_ = static_cast<Position>((bytes - kSlack) / kRecordSize * kRecordSize);
  log.clock_offset_ = monotonic_clock_offset();
  std::tie(log.at_opening_, log.cpu_at_opening_) =
      tid == calling_tid() ? std::pair(kRunning, cpu_if_known(sched_getcpu())) : locate(tid);
  log.opened_at_ = monotonic_now();
  // Some kernels map each page at its first use, which should not be inside a frame.
  for (std::size_t at = 0; at < bytes; at += page) (void)log.buffer_.word(at);
  return log;
}

SwitchLog::Position SwitchLog::head() const { return buffer_.head(); }

std::optional<SwitchLog::Record> SwitchLog::read(Position position) const {
  const auto header = std::bit_cast<perf_event_header>(buffer_.word(position));
  const std::uint64_t time = buffer_.word(position + 8);
  const std::uint64_t cpu = buffer_.word(position + 16);
  if (buffer_.head() - position > reach_) return std::nullopt;
  const IntervalKind after = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0           ? kRunning
                             : (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? kPreempted
                                                                                        : kWaiting;
  return Record{static_cast<Nanos>(time) + clock_offset_, static_cast<CpuId>(cpu), after,
                header.type == PERF_RECORD_SWITCH};
}

bool SwitchLog::has_exited() const {
  pollfd event{buffer_.fd(), 0, 0};
  return poll(&event, 1, 0) > 0;
}

SwitchLog::Walk::Walk(const SwitchLog& log, TimeRange range, bool by_itself)
    : log_(log), rest_(range), by_itself_(by_itself), position_(log.head()) {
  const Nanos start = std::max(range.start, log.opened_at_);
  std::optional<Record> before;
  while ((before = log.read(position_ - kRecordSize)) && before->written && before->time > start)
    position_ -= kRecordSize;
  first_read_ = position_;
  open_ = !before ? kLostInterval : before->written ? before->after : log.at_opening_;
  if (before) last_cpu_ = before->written ? before->cpu : log.cpu_at_opening_;
}

void SwitchLog::Walk::skip_overwritten() {
  const Position oldest = log_.head() - log_.reach_;
  skipped_ += (oldest - position_) / kRecordSize;
  position_ = oldest;
  open_ = kLostInterval;
  last_cpu_.reset();
}

bool SwitchLog::Walk::next(DescribedInterval& interval) {
  if (rest_.length() <= 0) return false;
  if (rest_.start < log_.opened_at_) {
    interval = {kUnwatchedInterval, rest_.clip(0, log_.opened_at_)};
    rest_.start = interval.range.end;
    return true;
  }
  std::optional<Record> record;
  while (position_ != log_.head() && !(record = log_.read(position_))) skip_overwritten();

  const bool running = open_ == kRunning;
  if (record && !open_.is_unknown() && running == (record->after == kRunning)) {
    open_ = kLostInterval;  // the switch between the two is missing
  } else if (!record && running && !by_itself_ && log_.has_exited() && position_ == log_.head()) {
    open_ = kUnwatchedInterval;  // no record says when its last run ended
  }
  interval = {open_, rest_.clip(0, record ? record->time : kEndOfTime), last_cpu_};
  if (open_ == kRunning) interval.to_cpu = last_cpu_;
  rest_.start = interval.range.end;
  if (!record) return true;

  if (record->after == kRunning) interval.to_cpu = record->cpu;
  open_ = record->after;
  last_cpu_ = record->cpu;
  position_ += kRecordSize;
  // A coarse clock can give two switches one time.
  return interval.range.length() > 0 || next(interval);
}

std::int64_t SwitchLog::Walk::lost_since(Position position) const {
  return skipped_ + std::max(static_cast<std::int32_t>(first_read_ - position), 0) / kRecordSize;
}

}  // namespace schedwhy::api
