#pragma once

#include "analysis/selection.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Who held each core, and for how long each kept the selected threads waiting.
class Occupancy : public Observer {
 public:
  struct Core {
    Nanos busy = 0;
    Nanos idle = 0;
    Nanos unknown = 0;
    Nanos offline = 0;
    Nanos selected = 0;  // the part of `busy` that the selected threads had
    std::int64_t switches = 0;
  };

  Occupancy(const TraceOutline& trace, const Selection& selection);

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::context_switch && event.counts_as_switch() && window_.contains(event.time)) {
      ++lanes_[event.cpu].core.switches;
    }
  }

  [[gnu::always_inline]] void on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
    if (!holders_[id].selected) return;
    Lane& lane = lanes_[cpu];
    lane.waiting += change;
    lane.offset -= change * clock(time);
  }

  [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    Lane& lane = lanes_[cpu];

    if (!lane.counted) return;
    const Nanos length = inside(start, end).length();
    Holder& who = holders_[holder];
    who.held += length;
    (is_thread(holder)    ? lane.core.busy
     : holder == kIdle    ? lane.core.idle
     : holder == kOffline ? lane.core.offline
                          : lane.core.unknown) += length;
    lane.core.selected += who.selected ? length : 0;
    blame(lane, holder == kOffline ? holders_[kUnseen] : who, end);
    if (!lane.first_holder) [[unlikely]]
      lane.first_holder = holder == kOffline ? kUnseen : holder;
  }

  void absorb(const Occupancy& later, Nanos boundary);

  const Core& core(CpuId cpu) const { return lanes_[cpu].core; }
  // These two also take kIdle and kUnseen.
  Nanos held_by(ThreadId id) const { return holders_[id].held; }
  // Summed over the waiting threads, so it can exceed the time that the core was held.
  Nanos in_way(ThreadId id) const { return static_cast<Nanos>(holders_[id].in_way); }

 protected:
  // Nearly everything lies inside the window, and a branch that is never taken costs less than clipping.
  [[gnu::always_inline]] TimeRange inside(Nanos start, Nanos end) const {
    if (start >= window_.start && end <= window_.end) [[likely]]
      return {start, end};
    return clip(start, end);
  }

  TimeRange window_;

 private:
  struct Lane {
    Core core;
    // The waiting done during the open run, until time t, is waiting * t + offset. Both may wrap.
    std::uint64_t waiting = 0;
    std::uint64_t offset = 0;

    std::optional<ThreadId> first_holder;
    bool counted = false;
  };
  struct Holder {
    Nanos held = 0;
    std::uint64_t in_way = 0;
    bool selected = false;
  };

  [[gnu::cold, gnu::noinline, gnu::pure]] TimeRange clip(Nanos start, Nanos end) const {
    return window_.clip(start, end);
  }
  std::uint64_t clock(Nanos time) const { return static_cast<std::uint64_t>(inside(time, time).end); }

  // Only when a run ends is its holder certain.
  void blame(Lane& lane, Holder& holder, Nanos end) const {
    const std::uint64_t waited = lane.waiting * clock(end) + lane.offset;
    lane.offset -= waited;

    holder.in_way += waited;
  }

  std::vector<Lane> lanes_;
  std::vector<Holder> holders_;
};

}  // namespace schedwhy
