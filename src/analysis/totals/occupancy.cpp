#include "analysis/totals/occupancy.hpp"

namespace schedwhy {

Occupancy::Occupancy(const TraceOutline& trace, const Selection& selection)
    : window_(selection.window), accounts_(trace.info.cpu_slots), holders_(trace.threads.size()) {
  for (std::size_t cpu = 0; cpu < accounts_.size(); ++cpu) {
    accounts_[cpu].counted = selection.has_cpu(static_cast<CpuId>(cpu));
  }
  for (ThreadId id = kFirstThread; id < holders_.size(); ++id)
    holders_[id].selected = selection.has_thread(id);
}

void Occupancy::absorb(const Occupancy& later, Nanos boundary) {
  for (std::size_t id = 0; id < holders_.size(); ++id) {
    holders_[id].held += later.holders_[id].held;
    holders_[id].waited_behind += later.holders_[id].waited_behind;
  }
  for (std::size_t cpu = 0; cpu < accounts_.size(); ++cpu) {
    CoreAccount& account = accounts_[cpu];
    const CoreAccount& next = later.accounts_[cpu];
    // The interval that was open at the boundary is the first one whose end the later part saw.
    if (next.first_holder) charge_waiting(account, holders_[*next.first_holder], boundary);
    account.offset += account.waiting * clock(boundary) + next.offset;
    account.waiting = next.waiting;
    account.core.busy += next.core.busy;
    account.core.idle += next.core.idle;
    account.core.unknown += next.core.unknown;
    account.core.offline += next.core.offline;
    account.core.selected += next.core.selected;
    account.core.switches += next.core.switches;
  }
}

}  // namespace schedwhy
