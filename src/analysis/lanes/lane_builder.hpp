#pragma once

#include <functional>

#include "analysis/lanes/cells.hpp"
#include "analysis/selection.hpp"
#include "analysis/waits/held_up.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// A lane's number is its ThreadId, or the number of threads plus its core.
using LaneId = std::uint32_t;
inline LaneId lane_of_core(const TraceOutline& trace, CpuId cpu) {
  return static_cast<LaneId>(trace.threads.size()) + cpu;
}
inline LaneId lane_count(const TraceOutline& trace) {
  return static_cast<LaneId>(trace.threads.size()) + trace.info.cpu_slots;
}

struct LaneArrow {
  Nanos time = 0;
  ThreadId thread = 0;
  LaneId from = 0;  // the waker's lane, or for a migration the two cores'
  LaneId to = 0;
};

// Whether the thread has work during a sleep. The arguments are those of Observer::on_interval.
using SleepHasWork = std::function<bool(ThreadId, const ThreadState&, const Event*)>;

// Turns a replay into the cells of some lanes. Neighbouring intervals are merged into cells no longer than
// the grain, which the caller can change along the way.
class LaneBuilder : public Observer {
 public:
  struct Grain {
    Nanos length = 0;
    Nanos until = kEndOfTime;
  };
  // It is called when the time reaches `until` of the present grain. `cells` is how many have been made since
  // the last call.
  using NextGrain = std::function<Grain(Nanos time, std::size_t cells)>;

  LaneBuilder(const TraceOutline& trace, const Selection& selection, std::vector<std::uint8_t> wanted,
              NextGrain next_grain)
      : lanes(wanted.size()),
        trace_(&trace),
        selection_(&selection),
        wanted_(std::move(wanted)),
        moves_(trace.threads.size()),
        next_grain_(std::move(next_grain)),
        first_core_(lane_of_core(trace, 0)) {}

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.time >= grain_.until) [[unlikely]]
      grain_ = next_grain_(event.time, std::exchange(cells_made_, 0));
    if (event.kind == EventKind::migrate && wanted_[event.thread] != 0) [[unlikely]]
      moves_[event.thread].push_back({event.time, as_migration(event).from});
    if (most_arrows > 0 && event.kind != EventKind::context_switch) [[unlikely]]
      note_arrow(event);
  }

  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if (wanted_[id] == 0) return;
    const CpuId cpu = moves_[id].empty() ? was.cpu : take_moves(id, was, end);
    const TimeRange range = selection_->window.clip(was.since, end);
    if (range.length() <= 0) return;
    LaneCell cell{
        .start = range.start, .end = range.end, .cpu = cpu, .state = was.state, .detail = was.detail};
    Waker waker;
    if (was.state == State::queued) {
      // Throttling splits a wait into several intervals. The last of them gets the length of all.
      cell.worst = cell.held_up =
          static_cast<float>(range.end - std::max(was.wait_start(), selection_->window.start));
      waker = was.waker;
    } else if (was.waits_at_site()) {
      const auto length = static_cast<float>(range.length());
      const bool is_held = is_held_up(*trace_, id, was);
      if (is_held) cell.held_up = length;
      if (was.state == State::sleeping && (has_work ? has_work(id, was, cause) : is_held))
        cell.times[LaneCell::kWithWork] = length;
      if (cause != nullptr && cause->kind == EventKind::waking) waker = cause->waker();
      cell.site = was.site;
      cell.call_bits = static_cast<std::uint32_t>(was.call);
    }
    cell.waker_bits = static_cast<std::uint32_t>(waker.kind);
    cell.who = waker.id;
    add_cell(id, cell);
  }

  [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    const TimeRange range = selection_->window.clip(start, end);
    if (wanted_[first_core_ + cpu] == 0 || range.length() <= 0) return;
    const bool is_held = is_thread(holder);
    const State state = state_of_core(holder, selection_->has_thread(holder));
    add_cell(first_core_ + cpu, {range.start,
                                 range.end,
                                 {},
                                 is_held ? static_cast<float>(range.length()) : 0,
                                 is_held ? holder : 0,
                                 cpu,
                                 state});
  }

  void absorb(const LaneBuilder& later, Nanos /*boundary*/) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane].reserve(lanes[lane].size() + later.lanes[lane].size());
      lanes[lane].insert(lanes[lane].end(), later.lanes[lane].begin(), later.lanes[lane].end());
    }
  }

  std::vector<LaneCells> lanes;
  // Without it, only the sleeps on objects that are never idle count as having work.
  SleepHasWork has_work;
  // Arrows are collected inside `arrow_range`, while the grain is at most `arrow_grain`. If there are more
  // than `most_arrows`, the list stops at one more than that.
  std::vector<LaneArrow> arrows;
  std::size_t most_arrows = 0;
  Nanos arrow_grain = kEndOfTime;
  TimeRange arrow_range = {0, kEndOfTime};

 private:
  struct Move {
    Nanos time = 0;
    CpuId from = 0;
  };

  // Returns the core on which the interval stayed longest. `was.cpu` is only the last one.
  CpuId take_moves(ThreadId id, const ThreadState& was, Nanos end) {
    std::vector<Move>& moves = moves_[id];
    CpuId cpu = was.cpu;
    if (was.state == State::queued) {
      Nanos longest = end - moves.back().time;
      for (Nanos since = was.since; const Move& move : moves) {
        const Nanos stay = move.time - std::exchange(since, move.time);
        if (stay > longest) std::tie(longest, cpu) = std::pair(stay, move.from);
      }
    }
    moves.clear();
    return cpu;
  }

  [[gnu::always_inline]] void add_cell(LaneId lane, const LaneCell& cell) {
    LaneCells& cells = lanes[lane];
    const std::size_t before = cells.size();
    append_cell(cells, cell, grain_.length);
    cells_made_ += cells.size() - before;
  }

  void note_arrow(const Event& event) {
    if (arrows.size() > most_arrows || grain_.length > arrow_grain || !arrow_range.contains(event.time))
      return;
    const bool wakes = (event.kind == EventKind::waking || event.kind == EventKind::wake_new) &&
                       event.waker().kind == WakerKind::task;
    if (wakes && wanted_[event.thread] != 0 && wanted_[event.waker().id] != 0)
      arrows.push_back({event.time, event.thread, event.waker().id, event.thread});
    if (event.kind == EventKind::migrate && wanted_[event.thread] != 0)
      arrows.push_back({event.time, event.thread, first_core_ + as_migration(event).from,
                        first_core_ + as_migration(event).to});
  }

  const TraceOutline* trace_;
  const Selection* selection_;
  std::vector<std::uint8_t> wanted_;
  std::vector<std::vector<Move>> moves_;  // by id, during its open interval
  NextGrain next_grain_;
  LaneId first_core_;
  Grain grain_ = {0, 0};
  std::size_t cells_made_ = 0;
};

}  // namespace schedwhy
