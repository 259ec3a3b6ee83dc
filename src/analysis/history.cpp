#include "analysis/history.hpp"

#include <algorithm>

namespace schedwhy {
namespace {

template <class Item>
std::span<const Item> overlapping(const std::vector<Item>& items, TimeRange range) {
  const auto first =
      std::ranges::partition_point(items, [&](const Item& item) { return item.range.end <= range.start; });
  return {first, std::partition_point(first, items.end(),
                                      [&](const Item& item) { return item.range.start < range.end; })};
}

template <class Item>
auto first_after(const std::vector<Item>& items, Nanos time) {
  return std::ranges::upper_bound(items, time, {}, &Item::time);
}

template <class Item>
Nanos end_of(const Item& item) {
  if constexpr (requires { item.range; }) {
    return item.range.end;
  } else {
    return item.time;
  }
}

// Only once a quarter of them is old, so that each item is moved just a few times. Returns how many went.
template <class Item>
std::size_t drop_before(std::vector<Item>& items, Nanos time, std::size_t spared = 0) {
  const auto old = static_cast<std::size_t>(
      std::ranges::partition_point(items, [time](const Item& item) { return end_of(item) < time; }) -
      items.begin());
  if (old <= spared || 4 * old < items.size()) return 0;
  items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(old - spared));
  if (4 * items.size() < items.capacity()) items.shrink_to_fit();
  return old - spared;
}

Spell spell_of(const ThreadState& was, Nanos end, const Event* cause) {
  Spell spell{{was.since, end}, was.waker,  was.cpu, was.priority,
              was.state,        was.detail, {},      cause == nullptr};
  if (was.state > State::queued) {
    spell.waker = cause != nullptr && cause->kind == EventKind::waking ? cause->waker() : Waker();
    spell.call = was.call;
  }
  return spell;
}

}  // namespace

History::History(const TraceOutline& trace, TimeRange wanted)
    : trace_(&trace), wanted_(wanted), lanes_(trace.info.cpu_slots) {}

History::Track& History::track(ThreadId id) {
  if (id >= tracks_.size()) tracks_.resize(id + 1);
  return tracks_[id];
}

const History::Track& History::track_or_empty(ThreadId id) const {
  static const Track kEmpty;
  return id < tracks_.size() ? tracks_[id] : kEmpty;
}

void History::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  if (wants(was.since, end)) keep(track(id).spells, spell_of(was, end, cause));
}

void History::on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
  lanes_[cpu].serving.clear();  // PREEMPT_RT can switch in the middle of a softirq
  if (wants(start, end)) keep(lanes_[cpu].turns, {{start, end}, holder});
}

void History::on_interrupt(const Event& event) {
  constexpr std::size_t kDeepest = 8;
  Lane& lane = lanes_[event.cpu];
  if (!lane.serving.empty() && wants(lane.serving_since, event.time))
    keep(lane.interrupts, {{lane.serving_since, event.time}, lane.serving.back()});
  lane.serving_since = event.time;
  if (event.kind == EventKind::interrupt_end) {
    if (!lane.serving.empty()) lane.serving.pop_back();
  } else if (lane.serving.size() < kDeepest) {
    lane.serving.push_back(event.waker());
  }
}

void History::on_rare_event(const Event& event, const Batch& batch) {
  switch (event.kind) {
    case EventKind::migrate:
      if (event.time > wanted_.start)
        keep(track(event.thread).moves, {event.time, static_cast<CpuId>(event.other)});
      return;
    case EventKind::mark:
      if (!wanted_.contains(event.time) || event.mark_kind() == MarkKind::counter) return;
      return keep(track(event.thread).marks,
                  {event.time, event.mark_kind(), event.mark_origin(), batch.texts[event.other]});
    case EventKind::throttle:
      return keep(track(event.thread).throttles,
                  {event.time, static_cast<ThrottleKind>(event.detail), batch.texts[event.other]});
    case EventKind::quota:
      return keep(quotas_, {event.time, batch.texts[event.other], batch.quota_of(event)});
    case EventKind::steal: {
      std::vector<Steal>& steals = lanes_[event.cpu].steals;
      const Nanos start =
          std::max(event.time - event.other * kMicrosecond, steals.empty() ? 0 : steals.back().range.end);
      if (wants(start, event.time)) keep(steals, {{start, event.time}, event.arg * kMicrosecond});
      return;
    }
    case EventKind::interrupt_begin:
    case EventKind::interrupt_end: return on_interrupt(event);
    case EventKind::forget: {
      const Track old = std::exchange(track(event.thread), {});
      size_ -=
          old.spells.size() + old.moves.size() + old.marks.size() + old.throttles.size() + old.changes.size();
      return;
    }
    default:
      if (!event.has_note()) return;
      std::vector<Change>& changes = track(event.thread).changes;
      Settings seen = Settings::of(batch.notes[event.arg].thread);
      if (changes.empty() || changes.back().settings != seen) keep(changes, {event.time, std::move(seen)});
  }
}

void History::follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores) {
  open_threads_ = &threads;
  open_cores_ = &cores;
}

History History::copy_for(const TraceOutline& trace) const {
  History copy = *this;
  copy.trace_ = &trace;
  return copy;
}

void History::forget_before(Nanos time) {
  for (Track& track : tracks_) {
    size_ -= drop_before(track.spells, time) + drop_before(track.moves, time) +
             drop_before(track.marks, time) + drop_before(track.throttles, time, 1) +
             drop_before(track.changes, time, 1);
  }
  for (Lane& lane : lanes_)
    size_ -=
        drop_before(lane.turns, time) + drop_before(lane.interrupts, time) + drop_before(lane.steals, time);
  size_ -= drop_before(quotas_, time);
}

std::vector<Spell> History::spells(ThreadId id, TimeRange range) const {
  const std::span closed = overlapping(track_or_empty(id).spells, range);
  std::vector<Spell> spells(closed.begin(), closed.end());
  if (open_threads_ == nullptr || id >= open_threads_->size()) return spells;
  const ThreadState& open = (*open_threads_)[id];
  const Nanos now = trace_->range.end;
  if (open.alive() && open.since < std::min(range.end, now) && now > range.start)
    spells.push_back(spell_of(open, now, nullptr));
  return spells;
}

std::vector<Turn> History::turns(CpuId cpu, TimeRange range) const {
  const std::span closed = overlapping(lanes_[cpu].turns, range);
  std::vector<Turn> turns(closed.begin(), closed.end());
  if (open_cores_ == nullptr) return turns;
  const CoreState& open = (*open_cores_)[cpu];
  const Nanos now = trace_->range.end;
  if (open.since < std::min(range.end, now) && now > range.start)
    turns.push_back({{open.since, now}, open.holder == kUnswitched ? kUnseen : open.holder});
  return turns;
}

std::span<const Mark> History::marks(ThreadId id, TimeRange range) const {
  const std::vector<Mark>& marks = track_or_empty(id).marks;
  return {first_after(marks, range.start - 1), first_after(marks, std::max(range.start, range.end) - 1)};
}

std::span<const History::Move> History::moves(ThreadId id, TimeRange range) const {
  const std::vector<Move>& moves = track_or_empty(id).moves;
  return {first_after(moves, range.start - 1), first_after(moves, std::max(range.start, range.end) - 1)};
}

std::span<const History::Interrupt> History::interrupts(CpuId cpu, TimeRange range) const {
  return overlapping(lanes_[cpu].interrupts, range);
}

std::span<const History::Steal> History::steals(CpuId cpu, TimeRange range) const {
  return overlapping(lanes_[cpu].steals, range);
}

std::vector<History::Queue> History::queues(ThreadId id, const Spell& spell) const {
  const std::vector<Move>& moves = track_or_empty(id).moves;
  std::vector<Queue> queues;
  Nanos since = spell.range.start;
  for (auto move = first_after(moves, since); move != moves.end() && move->time <= spell.range.end; ++move)
    queues.push_back({{std::exchange(since, move->time), move->time}, move->from});
  if (since < spell.range.end) queues.push_back({{since, spell.range.end}, spell.cpu});
  return queues;
}

const History::Throttle* History::throttle(ThreadId id, Nanos time) const {
  const std::vector<Throttle>& throttles = track_or_empty(id).throttles;
  const auto later = first_after(throttles, time);
  return later == throttles.begin() ? nullptr : &later[-1];
}

Settings History::settings(ThreadId id, Nanos time) const {
  const std::vector<Change>& changes = track_or_empty(id).changes;
  const auto later = first_after(changes, time);
  return later != changes.begin() ? later[-1].settings : trace_->settings_before_chunk_of(id, time);
}

}  // namespace schedwhy
