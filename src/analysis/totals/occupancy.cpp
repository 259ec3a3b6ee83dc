#include "analysis/totals/occupancy.hpp"

namespace schedwhy {

Occupancy::Occupancy(const TraceOutline& trace, const Selection& selection)
    : window_(selection.window), lanes_(trace.info.cpu_slots), holders_(trace.threads.size()) {
  for (std::size_t cpu = 0; cpu < lanes_.size(); ++cpu) {
    lanes_[cpu].counted = selection.has_cpu(static_cast<CpuId>(cpu));
  }
  for (ThreadId id = kFirstThread; id < holders_.size(); ++id)
    holders_[id].selected = selection.has_thread(id);
}

void Occupancy::absorb(const Occupancy& later, Nanos boundary) {
  for (std::size_t id = 0; id < holders_.size(); ++id) {
    holders_[id].held += later.holders_[id].held;
    holders_[id].in_way += later.holders_[id].in_way;
  }
  for (std::size_t cpu = 0; cpu < lanes_.size(); ++cpu) {
    Lane& lane = lanes_[cpu];
    const Lane& next = later.lanes_[cpu];
    // The run that was open at the boundary is the first that the later part saw end.
    if (next.first_holder) blame(lane, holders_[*next.first_holder], boundary);
    lane.offset += lane.waiting * clock(boundary) + next.offset;
    lane.waiting = next.waiting;
    lane.core.busy += next.core.busy;
    lane.core.idle += next.core.idle;
    lane.core.unknown += next.core.unknown;
    lane.core.offline += next.core.offline;
    lane.core.selected += next.core.selected;
    lane.core.switches += next.core.switches;
  }
}

}  // namespace schedwhy
