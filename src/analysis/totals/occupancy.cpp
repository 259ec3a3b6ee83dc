#include "analysis/totals/occupancy.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {

Occupancy::Occupancy(const TallyScope& scope)
    : window_(scope.window),
      part_start_(scope.part_start),
      accounts_(scope.cpu_slots),
      holders_(kFirstThread) {
  for (std::size_t cpu = 0; cpu < accounts_.size(); ++cpu)
    accounts_[cpu].counted = scope.cpus.empty() || scope.cpus.contains(static_cast<CpuId>(cpu));
}

void Occupancy::absorb(const Occupancy& later, const TallyJoin& join) {
  for (const Hold& hold : later.early_holds_)
    add_hold(accounts_[hold.cpu], join.id_of(hold.holder), hold.range.start, hold.range.end);
  for (std::size_t id = 0; id < later.holders_.size() && !join.is_outside; ++id) {
    holders_[join.id_of(id)].held += later.holders_[id].held;
    holders_[join.id_of(id)].waited_behind += later.holders_[id].waited_behind;
  }
  const std::uint64_t boundary = clock(join.boundary);
  for (std::size_t cpu = 0; cpu < accounts_.size(); ++cpu) {
    CoreAccount& account = accounts_[cpu];
    const CoreAccount& next = later.accounts_[cpu];
    // The interval that was open at the boundary is the first one whose end the later part saw.
    if (next.first_holder) charge_waiting(account, holders_[join.id_of(*next.first_holder)], join.boundary);
    // Outside the window the clock stands still, so nobody has waited there.
    account.offset += account.waiting * boundary + (join.is_outside ? -next.waiting * boundary : next.offset);
    account.waiting = next.waiting;
    if (join.is_outside) continue;
    account.core.busy += next.core.busy;
    account.core.idle += next.core.idle;
    account.core.unknown += next.core.unknown;
    account.core.offline += next.core.offline;
    account.core.selected += next.core.selected;
    account.core.switches += next.core.switches;
  }
}

void Occupancy::Core::code(Coder& coder) {
  coder.all(*this, busy, idle, unknown, offline, selected, switches);
}

void Occupancy::CoreAccount::code(Coder& coder) {
  coder.all(*this, core, waiting, offset, first_holder, counted);
  coder.expect_thread(first_holder.value_or(kIdle));
}

void Occupancy::Holder::code(Coder& coder) { coder.all(*this, held, waited_behind, selected); }

void Occupancy::Hold::code(Coder& coder) {
  coder.all(*this, cpu, holder, range);
  coder.expect_cpu(cpu);
  coder.expect_thread(holder);
}

void Occupancy::code(Coder& coder) {
  coder(accounts_, holders_, early_holds_);
  coder.expect(accounts_.size() == coder.bounds().cpus && holders_.size() == coder.bounds().threads);
}

}  // namespace schedwhy
