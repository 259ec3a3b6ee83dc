#include "api/remembered_intervals.hpp"

#include "analysis/totals/totals.hpp"

namespace schedwhy::api {
namespace {

ThreadId longest_holder(const History& history, ThreadId id, const ThreadInterval& part) {
  SmallSums held;
  for (const History::Queue& queue : history.queues(id, part)) {
    for (const CoreInterval& hold : history.core_intervals(queue.cpu, queue.range))
      held.add(hold.holder, queue.range.clip(hold.range.start, hold.range.end).length());
  }
  return held.items().empty() ? kUnseen : std::ranges::max(held.items(), {}, &SmallSums::Item::sum).key;
}

std::int32_t core_after(const History& history, ThreadId id, const ThreadInterval& part) {
  const std::vector<ThreadInterval> next = history.intervals(id, {part.range.end, part.range.end + 1});
  return !next.empty() && next.front().state == State::running ? next.front().cpu : SCHEDWHY_UNKNOWN;
}

// A wait's own core is the last that it was moved to, not the one that the thread left.
std::int32_t core_before(const History& history, ThreadId id, const ThreadInterval& part) {
  constexpr int kMostBack = 16;
  Nanos time = part.range.start;
  for (int step = 0; step < kMostBack; ++step) {
    const std::vector<ThreadInterval> before = history.intervals(id, {time - 1, time});
    if (before.empty() || interval_kind(before.back().state, before.back().detail) == kLost) break;
    if (before.back().state == State::running) return before.back().cpu;
    time = before.back().range.start;
  }
  return SCHEDWHY_UNKNOWN;
}

schedwhy_interval describe(const History& history, ThreadId id, const ThreadInterval& part, TimeRange range,
                           Arena& arena) {
  const IntervalKind kind = interval_kind(part.state, part.detail);
  schedwhy_interval interval = make_interval(kind, range.clip(part.range.start, part.range.end));
  if (part.state == State::running) {
    interval.from_cpu = interval.to_cpu = part.cpu;
  } else if (kind.state != SCHEDWHY_STATE_UNKNOWN) {
    interval.from_cpu = core_before(history, id, part);
    interval.to_cpu = core_after(history, id, part);
  }
  const TraceOutline& trace = history.trace();
  if (has_waker(kind)) interval.waker = keep_actor(arena, waker_as_actor(trace, part.waker));
  if (has_holder(kind) && trace.info.sees.other_threads)
    interval.by = keep_actor(arena, holder_as_actor(trace, longest_holder(history, id, part)));
  return interval;
}

}  // namespace

std::optional<ThreadId> find_thread(const History& history, std::uint32_t pid, std::uint32_t tid,
                                    TimeRange range) {
  const std::vector<ThreadInfo>& threads = history.trace().threads;
  std::optional<ThreadId> found;
  for (ThreadId id = kFirstThread; id < threads.size(); ++id) {
    if (threads[id].tid != tid || threads[id].pid != pid) continue;
    if (!found || history.intervals(*found, range).empty()) found = id;
  }
  return found;
}

std::vector<schedwhy_interval> remembered_intervals(const LiveModel& model, ThreadId id, TimeRange range,
                                                    Arena& arena) {
  std::vector<schedwhy_interval> intervals;
  Nanos reached = range.start;
  const auto fill_until = [&](Nanos time, IntervalKind kind) {
    if (range.clamp(time) > reached)
      intervals.push_back(
          make_interval(kind, {std::exchange(reached, range.clamp(time)), range.clamp(time)}));
  };
  const TimeRange remembered = model.remembered();
  fill_until(model.outline().range.start, kNoEvidence);
  fill_until(remembered.start, kLost);
  const TimeRange known = range.clip(remembered.start, remembered.end);
  for (const ThreadInterval& part :
       known.length() > 0 ? model.history().intervals(id, known) : std::vector<ThreadInterval>()) {
    fill_until(part.range.start, kNoEvidence);
    reached = intervals.emplace_back(describe(model.history(), id, part, known, arena)).end_ns;
  }
  fill_until(range.end, kNoEvidence);

  const ThreadInfo& thread = model.outline().threads[id];
  const char* name = arena.text(thread.name);
  for (schedwhy_interval& interval : intervals) {
    name_interval(interval, thread);
    interval.name = name;
  }
  return intervals;
}

}  // namespace schedwhy::api
