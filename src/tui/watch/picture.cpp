#include "tui/watch/picture.hpp"

#include <cmath>

namespace schedwhy::tui {
namespace {

Nanos& time_in(SlotTimes& times, State state, Detail detail) {
  switch (state) {
    case State::running: return times.running;
    case State::queued: return times.queued;
    case State::sleeping: return times.sleeping;
    case State::blocked: return times.blocked;
    case State::stopped: return times.stopped;
    default: return detail == Detail::off_core ? times.off_core : times.unknown;
  }
}

void add(SlotTimes& sum, const SlotTimes& part, int times) {
  for (const auto state : {&SlotTimes::running, &SlotTimes::queued, &SlotTimes::sleeping, &SlotTimes::blocked,
                           &SlotTimes::stopped, &SlotTimes::off_core, &SlotTimes::unknown})
    sum.*state += part.*state * times;
  sum.worst_wait = std::max(sum.worst_wait, part.worst_wait);
  sum.stalled = sum.stalled || part.stalled;
  sum.lost = sum.lost || part.lost;
}

void add(Happenings& sum, const Happenings& part) {
  sum.switches += part.switches;
  sum.migrations += part.migrations;
  sum.sampled_running += part.sampled_running;
  sum.sampled_queued += part.sampled_queued;
}

}  // namespace

Picture::Picture(const TraceOutline& trace, Grid grid, ThreadChoice choice, StallLimit limit)
    : trace_(&trace),
      grid_(grid),
      choice_(std::move(choice)),
      limit_(limit),
      window_(trace.range.clip(grid.range().start, grid.range().end)),
      cores_(trace.info.cpu_slots) {}

void Picture::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  open_threads_ = &threads;
  open_cores_ = &cores;
  window_.end = kEndOfTime;
}

void Picture::tidy() {
  forget_before(grid_.range().start);
  const Slot first = grid_.slot_of(window_.start);
  for (CoreStrip& core : cores_) core.times.drop_before(first);
  for (std::unique_ptr<ThreadStrips>& thread : threads_) {
    if (!thread) continue;
    thread->times.drop_before(first);
    thread->happenings.drop_before(first);
    if (thread->times.empty() && thread->happenings.empty()) thread.reset();
  }
}

Picture::ThreadStrips* Picture::strips_of(ThreadId id) {
  if (id < threads_.size() && threads_[id]) return threads_[id].get();
  if (!is_thread(id) || !choice_.may_have(trace_->threads[id])) return nullptr;
  if (id >= threads_.size()) threads_.resize(id + 1);
  return (threads_[id] = std::make_unique<ThreadStrips>()).get();
}

Happenings* Picture::happenings_at(ThreadId id, Nanos time) {
  ThreadStrips* strips = window_.contains(time) ? strips_of(id) : nullptr;
  return strips != nullptr ? &strips->happenings.at(grid_.slot_of(time)) : nullptr;
}

void Picture::append(Strip<SlotTimes>& strip, ThreadId id, State state, Detail detail, TimeRange range,
                     Nanos wait_start) const {
  const Nanos whole =
      trace_->range.clip(state == State::queued ? wait_start : range.start, range.end).length();
  const bool stalled = limit_.broken_by(state, whole, trace_->threads[id]);
  strip.append(grid_, window_.clip(range.start, range.end), [&](SlotTimes& times, Nanos time, bool) {
    time_in(times, state, detail) += time;
    if (state == State::queued) times.worst_wait = std::max(times.worst_wait, whole);
    times.stalled = times.stalled || stalled;
    times.lost = times.lost || detail == Detail::lost_events || detail == Detail::damaged;
  });
}

void Picture::append(CoreStrip& strip, ThreadId holder, TimeRange range) const {
  const bool named = is_thread(holder) && (!choice_.filtered() || choice_.has(trace_->threads[holder]));
  strip.times.append(grid_, window_.clip(range.start, range.end),
                     [&](CoreTime& core, Nanos time, bool is_new) {
                       if (is_new && !strip.last_slot.empty()) strip.last_slot.clear();
                       (is_thread(holder)    ? core.busy
                        : holder == kIdle    ? core.idle
                        : holder == kOffline ? core.offline
                                             : core.unseen) += time;
                       if (!named) return;
                       if (const Nanos sum = strip.last_slot[holder] += time; sum > core.chief_time) {
                         core.chief = holder;
                         core.chief_time = sum;
                       }
                     });
}

void Picture::add_interval(ThreadId id, State state, Detail detail, TimeRange range, Nanos wait_start) {
  if (range.end <= window_.start || range.start >= window_.end) return;
  if (ThreadStrips* strips = strips_of(id)) append(strips->times, id, state, detail, range, wait_start);
}

void Picture::add_core_interval(CpuId cpu, ThreadId holder, TimeRange range) {
  if (range.end > window_.start && range.start < window_.end) append(cores_[cpu], holder, range);
}

void Picture::add_switch(ThreadId id, Nanos time) {
  if (Happenings* slot = happenings_at(id, time)) ++slot->switches;
}

void Picture::add_migration(ThreadId id, Nanos time) {
  if (Happenings* slot = happenings_at(id, time)) ++slot->migrations;
}

// Growth is taken to be even between two readings.
void Picture::add_sample(const Sample& sample) {
  const KernelCounters& growth = sample.growth;
  for (const auto counter : {&KernelCounters::running_ns, &KernelCounters::queued_ns,
                             &KernelCounters::voluntary, &KernelCounters::migrations}) {
    if (growth.*counter) sampled_counters_.*counter = 0;
  }
  TimeRange rest = window_.clip(sample.range.start, sample.range.end);
  // Zoomed far in, only the last screenful can ever be shown.
  rest.start = std::max(rest.start, rest.end - (grid_.count + 1) * grid_.step);
  while (rest.start < rest.end) {
    Happenings* slot = happenings_at(sample.thread, rest.start);
    if (slot == nullptr) return;
    const Nanos end = std::min(rest.end, grid_.start_of(grid_.slot_of(rest.start) + 1));
    const double share = static_cast<double>(end - rest.start) / static_cast<double>(sample.range.length());
    const auto part = [share](std::optional<std::int64_t> amount) {
      return share * static_cast<double>(amount.value_or(0));
    };
    add(*slot, {part(growth.voluntary) + part(growth.involuntary), part(growth.migrations),
                std::llround(part(growth.running_ns)), std::llround(part(growth.queued_ns))});
    rest.start = end;
  }
}

std::vector<CoreTime> Picture::core_lane(CpuId cpu) const {
  CoreStrip strip{cores_[cpu].times, {}};
  if (open_cores_ != nullptr) {
    const CoreState& open = (*open_cores_)[cpu];
    const auto so_far = cores_[cpu].last_slot.find(open.holder);
    if (so_far != cores_[cpu].last_slot.end()) strip.last_slot.insert(*so_far);
    append(strip, open.holder, {open.since, trace_->range.end});
  }
  std::vector<CoreTime> lane(grid_.count);
  strip.times.visit(grid_, [&](const CoreTime& time, int from, int to) {
    std::fill(lane.begin() + std::min(std::max(from, forgotten_columns()), to), lane.begin() + to, time);
  });
  return lane;
}

int Picture::forgotten_columns() const {
  return static_cast<int>(std::clamp<Slot>(grid_.slot_of(window_.start) - grid_.first, 0, grid_.count));
}

template <class SeeTimes, class SeeHappenings>
void Picture::visit(ThreadId id, SeeTimes see_times, SeeHappenings see_happenings) const {
  const int forgotten = forgotten_columns();
  const auto see_remembered = [&](const SlotTimes& times, int from, int to) {
    if (to > forgotten) see_times(times, std::max(from, forgotten), to);
  };
  if (id < threads_.size() && threads_[id]) {
    threads_[id]->times.visit(grid_, see_remembered);
    threads_[id]->happenings.visit(grid_, [&](const Happenings& happenings, int column, int) {
      if (column >= forgotten) see_happenings(happenings, column);
    });
  }
  if (open_threads_ == nullptr || id >= open_threads_->size() || !(*open_threads_)[id].alive()) return;
  const ThreadState& open = (*open_threads_)[id];
  Strip<SlotTimes> tail;
  append(tail, id, open.state, open.detail, {open.since, trace_->range.end}, open.wait_start());
  tail.visit(grid_, see_remembered);
}

// The kernel adds to its counters in lumps, which can push them past the time that there was.
void Picture::apply_samples(ThreadTime& time) const {
  if (trace_->info.sees.switches) return;
  const Nanos length = time.length();
  time.running = std::min(time.sampled_running, length);
  time.queued = std::min(time.sampled_queued, length - time.running);
  time.unknown =
      std::min(sampled_counters_.running_ns ? time.unknown : length, length - time.running - time.queued);
  time.off_core = length - time.running - time.queued - time.unknown;
}

std::vector<ThreadTime> Picture::thread_lane(ThreadId id) const {
  std::vector<ThreadTime> lane(grid_.count);
  visit(
      id,
      [&](const SlotTimes& times, int from, int to) {
        for (int column = from; column < to; ++column) add(lane[column], times, 1);
      },
      [&](const Happenings& happenings, int column) { add(lane[column], happenings); });
  for (ThreadTime& time : lane) apply_samples(time);
  return lane;
}

ThreadTime Picture::total(ThreadId id) const {
  ThreadTime sum;
  visit(
      id, [&](const SlotTimes& times, int from, int to) { add(sum, times, to - from); },
      [&](const Happenings& happenings, int) { add(sum, happenings); });
  apply_samples(sum);
  return sum;
}

}  // namespace schedwhy::tui
