#pragma once

#include "analysis/totals/occupancy.hpp"
#include "analysis/waits/held_up.hpp"
#include "base/flat_map.hpp"

namespace schedwhy {

// Keeps the longest waits and sleeps of each selected thread, and its longest time awake. That costs a few
// instructions for each interval, and partial results can be merged. So it can run in the parallel pass that
// takes the totals.
class LongIntervals {
 public:
  // These are kept only if they reach a given length, and are otherwise empty or 0.
  struct Longest {
    ThreadId thread = 0;
    TimeRange queued = {};
    TimeRange blocked = {};            // or asleep at a lock
    CpuId queued_cpu = 0;              // the core that it waited for last
    bool at_lock = false;              // during `blocked`
    ThreadId lock_waker = 0;           // the thread that ended that wait for a lock
    Nanos sleep_for_event = 0;         // a timer or a device ended it, or the source cannot tell
    Nanos sleep_for_other_thread = 0;  // a thread ended it that is no peer

    void code(Coder& coder);
  };

  LongIntervals(const TallyScope& scope, Nanos shortest)
      : window_(scope.window), cpus_(scope.cpus), shortest_(shortest), sleepers_(kFirstThread) {}
  // The thread gets the next id.
  void add_thread(bool is_kernel_thread) { sleepers_.push_back({.is_kernel_thread = is_kernel_thread}); }

  // Call it only for selected threads. `inside` is the part of the interval that lies in the window.
  // `by_peer` says whether a selected thread ended it that was at least as urgent.
  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause,
                                          TimeRange inside, bool by_peer) {
    if (was.state == State::running) return;
    if (was.state == State::sleeping || was.detail == Detail::off_core) {
      Sleeper& sleeper = sleepers_[id];
      sleeper.fall_asleep(inside.start);
      sleeper.woke = inside.end;
      if (by_peer) {
        sleeper.longest_for_peer = std::max(sleeper.longest_for_peer, inside.length());
        if (was.site == kNoSite) return;
      }
    }
    if (end - whole_wait(was, end).start >= shortest_) [[unlikely]]
      add(id, was, end, cause, by_peer);
  }
  void add_stolen_time(Nanos stolen) { most_stolen_ = std::max(most_stolen_, stolen); }
  void absorb(const LongIntervals& later, const TallyJoin& join);
  void code(Coder& coder);
  // Call it after the last interval. What a sleep means depends on the object of its site, and a recorder may
  // learn that only at its end.
  void settle(const TraceOutline& trace);

  // The threads that have any such interval, in no particular order.
  const std::vector<Longest>& threads() const { return longest_; }
  Longest of(ThreadId id) const {
    return sleepers_[id].place == 0 ? Longest{id} : longest_[sleepers_[id].place - 1];
  }
  // From the end of one sleep to the start of the next.
  Nanos longest_awake(ThreadId id) const { return sleepers_[id].longest_awake; }
  // Its time awake before its first sleep and after its last, where the window cuts its `life` there.
  Nanos longest_awake_at_edges(ThreadId id, TimeRange life) const;
  Nanos longest_sleep_for_peer(ThreadId id) const { return sleepers_[id].longest_for_peer; }
  // The most that a hypervisor took from one core between two samples.
  Nanos most_stolen() const { return most_stolen_; }

 private:
  static constexpr Nanos kNever = -1;

  // What is updated for every sleep.
  struct Sleeper {
    Nanos first_sleep = kNever;
    Nanos woke = kNever;
    Nanos longest_awake = 0;
    Nanos longest_for_peer = 0;
    std::uint32_t place = 0;  // one more than its place in `longest_`, or 0
    bool is_kernel_thread = false;

    [[gnu::always_inline]] void fall_asleep(Nanos time) {
      if (woke == kNever) [[unlikely]] {
        first_sleep = time;
      } else {
        longest_awake = std::max(longest_awake, time - woke);
      }
    }
    void code(Coder& coder);
  };

  void add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause, bool by_peer);
  Longest& entry_of(ThreadId id);
  Longest& entry_at(ThreadId id, SiteId site);

  TimeRange window_;
  CpuSet cpus_;
  Nanos shortest_;
  std::vector<Sleeper> sleepers_;  // by id
  std::vector<Longest> longest_;
  // Until `settle`, each sleep with a site counts here twice: as a wait for a lock, and as a plain sleep.
  std::vector<std::pair<SiteId, Longest>> at_sites_;
  FlatMap<std::uint32_t> places_at_sites_;  // by thread and site
  Nanos most_stolen_ = 0;
};

}  // namespace schedwhy
