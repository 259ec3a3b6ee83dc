#pragma once

#include "analysis/selection.hpp"
#include "analysis/totals/tally_join.hpp"
#include "state/observer.hpp"

namespace schedwhy {

class Coder;

// What a tally counts, apart from its choice of threads.
struct TallyScope {
  std::size_t cpu_slots = 0;
  TimeRange window;
  CpuSet cpus = {};  // empty for all
  // A part of the index starts here. It keeps the intervals that began earlier one by one, outside its sums,
  // since a window may cut them and leave the rest of the part whole.
  Nanos part_start = 0;
};

// Sums up who held each core, and how long the selected threads waited behind each holder.
class Occupancy : public Observer {
 public:
  struct Core {
    Nanos busy = 0;
    Nanos idle = 0;
    Nanos unknown = 0;
    Nanos offline = 0;
    Nanos selected = 0;  // the part of `busy` that the selected threads had
    std::int64_t switches = 0;

    void code(Coder& coder);
  };

  explicit Occupancy(const TallyScope& scope);
  // The thread gets the next id.
  void add_thread(bool is_selected) { holders_.push_back({.selected = is_selected}); }

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::context_switch && event.counts_as_switch() && window_.contains(event.time)) {
      ++accounts_[event.cpu].core.switches;
    }
  }

  [[gnu::always_inline]] void on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
    if (!holders_[id].selected) return;
    CoreAccount& account = accounts_[cpu];
    account.waiting += change;
    account.offset -= change * clock(time);
  }

  [[gnu::always_inline]] void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    CoreAccount& account = accounts_[cpu];

    if (!account.counted) return;
    if (start < part_start_) [[unlikely]] {
      early_holds_.push_back({cpu, holder, {start, end}});
    } else {
      add_hold(account, holder, start, end);
    }
    charge_waiting(account, holders_[holder == kOffline ? kUnseen : holder], end);
    if (!account.first_holder) [[unlikely]]
      account.first_holder = holder == kOffline ? kUnseen : holder;
  }

  void absorb(const Occupancy& later, const TallyJoin& join);
  void code(Coder& coder);

  const Core& core(CpuId cpu) const { return accounts_[cpu].core; }
  // These two also take kIdle and kUnseen.
  Nanos held_by(ThreadId id) const { return holders_[id].held; }
  // The time that selected threads waited behind this holder. It is summed over the waiting threads, so it
  // can exceed the time for which the core was held.
  Nanos waited_behind(ThreadId id) const { return static_cast<Nanos>(holders_[id].waited_behind); }

 protected:
  // Nearly everything lies inside the window, and a branch that is never taken costs less than clipping.
  [[gnu::always_inline]] TimeRange inside(Nanos start, Nanos end) const {
    if (start >= window_.start && end <= window_.end) [[likely]]
      return {start, end};
    return clip(start, end);
  }

  TimeRange window_;
  Nanos part_start_;

 private:
  struct CoreAccount {
    Core core;
    // Up to a time t, the threads have waited for `waiting * t + offset` behind the current holder. Both
    // numbers may wrap around.
    std::uint64_t waiting = 0;
    std::uint64_t offset = 0;

    std::optional<ThreadId> first_holder;  // the holder of the first interval that ended
    bool counted = false;                  // the core is selected

    void code(Coder& coder);
  };
  struct Holder {
    Nanos held = 0;
    std::uint64_t waited_behind = 0;
    bool selected = false;

    void code(Coder& coder);
  };
  struct Hold {
    CpuId cpu = 0;
    ThreadId holder = 0;
    TimeRange range;

    void code(Coder& coder);
  };

  [[gnu::always_inline]] void add_hold(CoreAccount& account, ThreadId holder, Nanos start, Nanos end) {
    const Nanos length = inside(start, end).length();
    Holder& who = holders_[holder];
    who.held += length;
    (is_thread(holder)    ? account.core.busy
     : holder == kIdle    ? account.core.idle
     : holder == kOffline ? account.core.offline
                          : account.core.unknown) += length;
    account.core.selected += who.selected ? length : 0;
  }

  [[gnu::cold, gnu::noinline, gnu::pure]] TimeRange clip(Nanos start, Nanos end) const {
    return window_.clip(start, end);
  }
  std::uint64_t clock(Nanos time) const { return static_cast<std::uint64_t>(inside(time, time).end); }

  // Charges the waiting so far to a holder. This is done when its interval ends, since only then is it
  // certain who held the core.
  void charge_waiting(CoreAccount& account, Holder& holder, Nanos end) const {
    const std::uint64_t waited = account.waiting * clock(end) + account.offset;
    account.offset -= waited;

    holder.waited_behind += waited;
  }

  std::vector<CoreAccount> accounts_;
  std::vector<Holder> holders_;
  std::vector<Hold> early_holds_;  // those that began before `part_start_`
};

}  // namespace schedwhy
