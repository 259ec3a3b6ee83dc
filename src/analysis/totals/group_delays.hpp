#pragma once

#include <algorithm>
#include <map>
#include <span>

#include "analysis/selection.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Sums how long the selected threads of each group were queued while a thread of each group had their core.
// It is Occupancy's `waited_behind` for pairs, without throttling and yields, which no holder causes.
class GroupDelays : public Observer {
 public:
  using Sums =
      std::map<std::pair<std::size_t, std::size_t>, Nanos>;  // by the waiter's and the holder's group

  // `groups` has the group of each thread. It and the selection must outlive this.
  GroupDelays(std::size_t cpu_slots, const Selection& selection, std::span<const std::size_t> groups)
      : selection_(selection), groups_(groups), queues_(cpu_slots), is_counted_(groups.size()) {}

  void see_states(const std::vector<ThreadState>& threads) { threads_ = &threads; }

  void on_queue(CpuId cpu, ThreadId id, Nanos time, int change) {
    admit_last_arrival();
    if (change > 0) {
      if (selection_.has_thread(id) && selection_.has_cpu(cpu)) arrival_ = Arrival{cpu, id, time};
    } else if (std::exchange(is_counted_[id], 0) != 0) {
      count(cpu, id, time, -1);
    }
  }

  // Only at the end of an interval is it certain who held the core.
  void on_core(CpuId cpu, ThreadId holder, Nanos /*start*/, Nanos end) {
    admit_last_arrival();
    for (Waiters& waiters : queues_[cpu]) {
      const Nanos waited = waiters.count * clock(end) + waiters.offset;
      waiters.offset -= waited;
      if (waited > 0 && is_thread(holder)) sums_[{waiters.group, groups_[holder]}] += waited;
    }
    std::erase_if(queues_[cpu], [](const Waiters& waiters) { return waiters.count == 0; });
  }

  const Sums& sums() const { return sums_; }

 private:
  // Up to a time t, they have waited for `count * t + offset` behind the current holder.
  struct Waiters {
    std::size_t group = 0;
    Nanos count = 0;
    Nanos offset = 0;
  };
  struct Arrival {
    CpuId cpu = 0;
    ThreadId id = 0;
    Nanos time = 0;
  };

  Nanos clock(Nanos time) const {
    return std::clamp(time, selection_.window.start, selection_.window.end) - selection_.window.start;
  }

  // The tracker fills in why a thread waits only after it has reported the arrival.
  void admit_last_arrival() {
    const std::optional<Arrival> arrival = std::exchange(arrival_, std::nullopt);
    if (!arrival) return;
    const ThreadState& state = (*threads_)[arrival->id];
    if (state.detail == Detail::throttled || state.yielded()) return;
    is_counted_[arrival->id] = 1;
    count(arrival->cpu, arrival->id, arrival->time, +1);
  }

  void count(CpuId cpu, ThreadId id, Nanos time, int change) {
    std::vector<Waiters>& queue = queues_[cpu];
    const auto found = std::ranges::find(queue, groups_[id], &Waiters::group);
    Waiters& waiters = found != queue.end() ? *found : queue.emplace_back(Waiters{groups_[id]});
    waiters.count += change;
    waiters.offset -= change * clock(time);
  }

  const Selection& selection_;
  std::span<const std::size_t> groups_;
  const std::vector<ThreadState>* threads_ = nullptr;
  std::vector<std::vector<Waiters>> queues_;  // by core
  std::vector<std::uint8_t> is_counted_;      // by thread
  std::optional<Arrival> arrival_;
  Sums sums_;
};

}  // namespace schedwhy
