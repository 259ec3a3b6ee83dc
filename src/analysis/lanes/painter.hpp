#pragma once

#include <functional>

#include "analysis/lanes/cells.hpp"
#include "analysis/selection.hpp"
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

struct Arrow {
  Nanos time = 0;
  ThreadId thread = 0;
  LaneId from = 0;  // the waker's lane, or for a migration the two cores'
  LaneId to = 0;
};

// Turns a replay into the cells of some lanes.
class Painter : public Observer {
 public:
  struct Grain {
    Nanos length = 0;
    Nanos until = kEndOfTime;
  };
  // Asked when the last grain has run out. `cells` have been made since the last call.
  using Grains = std::function<Grain(Nanos time, std::size_t cells)>;

  Painter(const TraceOutline& trace, const Selection& selection, std::vector<std::uint8_t> wanted,
          Grains grains)
      : lanes(wanted.size()),
        selection_(&selection),
        wanted_(std::move(wanted)),
        grains_(std::move(grains)),
        first_core_(lane_of_core(trace, 0)) {}

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.time >= grain_.until) [[unlikely]]
      grain_ = grains_(event.time, std::exchange(cells_made_, 0));
    if (most_arrows > 0 && event.kind != EventKind::context_switch) [[unlikely]]
      note_arrow(event);
  }

  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* /*cause*/) {
    const TimeRange range = selection_->window.clip(was.since, end);
    if (wanted_[id] == 0 || range.length() <= 0) return;
    const bool waits = was.state == State::queued;
    const ThreadId waker = waits && was.waker.kind == WakerKind::task ? was.waker.id : 0;
    paint(id, {range.start,
               range.end,
               {},
               waits ? static_cast<float>(range.length()) : 0,
               waker,
               was.cpu,
               was.state,
               was.detail});
  }

  [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    const TimeRange range = selection_->window.clip(start, end);
    if (wanted_[first_core_ + cpu] == 0 || range.length() <= 0) return;
    const bool is_held = is_thread(holder);
    const State state = is_held           ? (selection_->has_thread(holder) ? kHeldBySelected : kHeldByOthers)
                        : holder == kIdle ? kCoreIdle
                        : holder == kOffline ? kCoreOffline
                                             : State::unknown;
    paint(first_core_ + cpu, {range.start,
                              range.end,
                              {},
                              is_held ? static_cast<float>(range.length()) : 0,
                              is_held ? holder : 0,
                              cpu,
                              state});
  }

  void absorb(const Painter& later, Nanos /*boundary*/) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane].reserve(lanes[lane].size() + later.lanes[lane].size());
      lanes[lane].insert(lanes[lane].end(), later.lanes[lane].begin(), later.lanes[lane].end());
    }
  }

  std::vector<Cells> lanes;
  // Where the grain is at most `arrow_grain`. One more than the most shows that there were too many.
  std::vector<Arrow> arrows;
  std::size_t most_arrows = 0;
  Nanos arrow_grain = kEndOfTime;
  TimeRange arrow_range = {0, kEndOfTime};

 private:
  [[gnu::always_inline]] void paint(LaneId lane, const Cell& cell) {
    Cells& cells = lanes[lane];
    const std::size_t before = cells.size();
    append(cells, cell, grain_.length);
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

  const Selection* selection_;
  std::vector<std::uint8_t> wanted_;
  Grains grains_;
  LaneId first_core_;
  Grain grain_ = {0, 0};
  std::size_t cells_made_ = 0;
};

}  // namespace schedwhy
