#include "query/browse/slot_totals.hpp"

#include <cmath>

#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

Nanos& slot_time_in(SlotTimes& times, State state, Detail detail) {
  switch (state) {
    case State::running: return times.running;
    case State::queued: return times.queued;
    case State::sleeping: return times.sleeping;
    case State::blocked: return times.blocked;
    case State::stopped: return times.stopped;
    default: return detail == Detail::off_core ? times.off_core : times.unknown;
  }
}

void add_to_slot(SlotTimes& sum, const SlotTimes& part, int times) {
  for (const auto state : {&SlotTimes::running, &SlotTimes::queued, &SlotTimes::sleeping, &SlotTimes::blocked,
                           &SlotTimes::stopped, &SlotTimes::off_core, &SlotTimes::unknown})
    sum.*state += part.*state * times;
  sum.worst_wait = std::max(sum.worst_wait, part.worst_wait);
  sum.stalled = sum.stalled || part.stalled;
  sum.lost = sum.lost || part.lost;
}

void add_to_slot(SlotCounts& sum, const SlotCounts& part) {
  sum.switches += part.switches;
  sum.migrations += part.migrations;
  sum.sampled_running += part.sampled_running;
  sum.sampled_queued += part.sampled_queued;
}

}  // namespace

SlotTotals::SlotTotals(const TraceOutline& trace, SlotGrid grid, ThreadChoice choice, Nanos shortest_stall)
    : trace_(&trace),
      grid_(grid),
      choice_(std::move(choice)),
      shortest_stall_(shortest_stall),
      window_(trace.range.clip(grid.range().start, grid.range().end)),
      cores_(trace.info.cpu_slots) {}

void SlotTotals::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  open_threads_ = &threads;
  open_cores_ = &cores;
  window_.end = kEndOfTime;
}

void SlotTotals::tidy() {
  forget_before(grid_.range().start);
  const SlotNumber first = grid_.slot_of(window_.start);
  for (CoreStrip& core : cores_) {
    core.times.drop_before(first);
    std::erase_if(core.held, [&core](const auto& one) { return one.second.slot != core.slots; });
  }
  for (std::unique_ptr<ThreadStrips>& thread : threads_) {
    if (!thread) continue;
    thread->times.drop_before(first);
    thread->counts.drop_before(first);
    if (thread->times.empty() && thread->counts.empty()) thread.reset();
  }
}

SlotTotals::ThreadStrips* SlotTotals::strips_of(ThreadId id) {
  if (id < threads_.size() && threads_[id]) return threads_[id].get();
  if (!is_thread(id) || !choice_.may_have(trace_->threads[id])) return nullptr;
  if (id >= threads_.size()) threads_.resize(id + 1);
  return (threads_[id] = std::make_unique<ThreadStrips>()).get();
}

SlotCounts* SlotTotals::counts_at(ThreadId id, Nanos time) {
  ThreadStrips* strips = window_.contains(time) ? strips_of(id) : nullptr;
  return strips != nullptr ? &strips->counts.at(grid_.slot_of(time)) : nullptr;
}

void SlotTotals::append(SlotStrip<SlotTimes>& strip, ThreadId id, const ThreadState& was, Nanos end) const {
  const Nanos whole = trace_->range.clip(whole_wait(was, end).start, end).length();
  const bool stalled = is_stall(*trace_, id, was, whole, shortest_stall_);
  strip.append(grid_, window_.clip(was.since, end), [&](SlotTimes& times, Nanos time, bool) {
    slot_time_in(times, was.state, was.detail) += time;
    if (was.state == State::queued) times.worst_wait = std::max(times.worst_wait, whole);
    times.stalled = times.stalled || stalled;
    times.lost = times.lost || was.detail == Detail::lost_events || was.detail == Detail::damaged;
  });
}

void SlotTotals::append(CoreStrip& strip, ThreadId holder, TimeRange range) const {
  const bool named = is_thread(holder) && (!choice_.filtered() || choice_.has(trace_->threads[holder]));
  strip.times.append(grid_, window_.clip(range.start, range.end),
                     [&](CoreSlot& core, Nanos time, bool is_new) {
                       if (is_new) ++strip.slots;
                       (is_thread(holder)    ? core.busy
                        : holder == kIdle    ? core.idle
                        : holder == kOffline ? core.offline
                                             : core.unseen) += time;
                       if (!named) return;
                       Held& held = strip.held[holder];
                       held = {strip.slots, time + (held.slot == strip.slots ? held.time : 0)};
                       if (held.time > core.top_thread_time) {
                         core.top_thread = holder;
                         core.top_thread_time = held.time;
                       }
                     });
}

void SlotTotals::add_interval(ThreadId id, const ThreadState& was, Nanos end) {
  if (end <= window_.start || was.since >= window_.end) return;
  if (ThreadStrips* strips = strips_of(id)) append(strips->times, id, was, end);
}

void SlotTotals::add_core_interval(CpuId cpu, ThreadId holder, TimeRange range) {
  if (range.end > window_.start && range.start < window_.end) append(cores_[cpu], holder, range);
}

void SlotTotals::add_switch(ThreadId id, Nanos time) {
  if (SlotCounts* slot = counts_at(id, time)) ++slot->switches;
}

void SlotTotals::add_migration(ThreadId id, Nanos time) {
  if (SlotCounts* slot = counts_at(id, time)) ++slot->migrations;
}

// The counters are assumed to grow evenly between two readings.
void SlotTotals::add_sample(const CounterGrowth& sample) {
  const KernelCounters& growth = sample.growth;
  for (const auto counter : {&KernelCounters::running_ns, &KernelCounters::queued_ns,
                             &KernelCounters::voluntary, &KernelCounters::migrations}) {
    if (growth.*counter) sampled_counters_.*counter = 0;
  }
  TimeRange rest = window_.clip(sample.range.start, sample.range.end);
  // Zoomed far in, only the last screenful can ever be shown.
  rest.start = std::max(rest.start, rest.end - (grid_.count + 1) * grid_.step);
  while (rest.start < rest.end) {
    SlotCounts* slot = counts_at(sample.thread, rest.start);
    if (slot == nullptr) return;
    const Nanos end = std::min(rest.end, grid_.start_of(grid_.slot_of(rest.start) + 1));
    const double share = static_cast<double>(end - rest.start) / static_cast<double>(sample.range.length());
    const auto part = [share](std::optional<std::int64_t> amount) {
      return share * static_cast<double>(amount.value_or(0));
    };
    add_to_slot(*slot, {part(growth.voluntary) + part(growth.involuntary), part(growth.migrations),
                        std::llround(part(growth.running_ns)), std::llround(part(growth.queued_ns))});
    rest.start = end;
  }
}

std::vector<CoreSlot> SlotTotals::core_lane(CpuId cpu) const {
  CoreStrip strip{cores_[cpu].times, {}, cores_[cpu].slots};
  if (open_cores_ != nullptr) {
    const CoreState& open = (*open_cores_)[cpu];
    const auto so_far = cores_[cpu].held.find(open.holder);
    if (so_far != cores_[cpu].held.end()) strip.held.insert(*so_far);
    append(strip, open.holder, {open.since, trace_->range.end});
  }
  std::vector<CoreSlot> lane(grid_.count);
  strip.times.visit(grid_, [&](const CoreSlot& time, int from, int to) {
    std::fill(lane.begin() + std::min(std::max(from, forgotten_columns()), to), lane.begin() + to, time);
  });
  return lane;
}

CoreSlot SlotTotals::core_total(CpuId cpu) const {
  CoreSlot sum;
  for (const CoreSlot& time : core_lane(cpu)) {
    sum.busy += time.busy;
    sum.idle += time.idle;
    sum.unseen += time.unseen;
    sum.offline += time.offline;
  }
  return sum;
}

int SlotTotals::forgotten_columns() const {
  return static_cast<int>(std::clamp<SlotNumber>(grid_.slot_of(window_.start) - grid_.first, 0, grid_.count));
}

template <class SeeTimes, class SeeCounts>
void SlotTotals::visit(ThreadId id, SeeTimes see_times, SeeCounts see_counts) const {
  const int forgotten = forgotten_columns();
  const auto see_remembered = [&](const SlotTimes& times, int from, int to) {
    if (to > forgotten) see_times(times, std::max(from, forgotten), to);
  };
  if (id < threads_.size() && threads_[id]) {
    threads_[id]->times.visit(grid_, see_remembered);
    threads_[id]->counts.visit(grid_, [&](const SlotCounts& counts, int column, int) {
      if (column >= forgotten) see_counts(counts, column);
    });
  }
  if (open_threads_ == nullptr || id >= open_threads_->size() || !(*open_threads_)[id].alive()) return;
  const ThreadState& open = (*open_threads_)[id];
  SlotStrip<SlotTimes> tail;
  append(tail, id, open, trace_->range.end);
  tail.visit(grid_, see_remembered);
}

// The kernel updates its counters in steps, so a slot's sampled times can add up to more than its length.
// They are limited to it here.
void SlotTotals::apply_samples(ThreadSlot& time) const {
  if (trace_->info.sees.switches) return;
  const Nanos length = time.length();
  time.running = std::min(time.sampled_running, length);
  time.queued = std::min(time.sampled_queued, length - time.running);
  time.unknown =
      std::min(sampled_counters_.running_ns ? time.unknown : length, length - time.running - time.queued);
  time.off_core = length - time.running - time.queued - time.unknown;
}

std::vector<ThreadSlot> SlotTotals::thread_lane(ThreadId id) const {
  std::vector<ThreadSlot> lane(grid_.count);
  visit(
      id,
      [&](const SlotTimes& times, int from, int to) {
        for (int column = from; column < to; ++column) add_to_slot(lane[column], times, 1);
      },
      [&](const SlotCounts& counts, int column) { add_to_slot(lane[column], counts); });
  for (ThreadSlot& time : lane) apply_samples(time);
  return lane;
}

ThreadSlot SlotTotals::total(ThreadId id) const {
  ThreadSlot sum;
  visit(
      id, [&](const SlotTimes& times, int from, int to) { add_to_slot(sum, times, to - from); },
      [&](const SlotCounts& counts, int) { add_to_slot(sum, counts); });
  apply_samples(sum);
  return sum;
}

}  // namespace schedwhy
