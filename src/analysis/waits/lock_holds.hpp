#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/stalls/site_times.hpp"
#include "event/trace_outline.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Whether each process has a lock of its own under one name.
constexpr bool is_private_lock(ObjectKind kind) {
  return is_lock(kind) && kind != ObjectKind::file_lock && kind != ObjectKind::kernel_lock;
}

// Finds who held some locks while others waited for them. In a convoy most waits are ended by another waiter,
// so a waker is charged only with the time since the lock last changed hands. It needs a single pass.
class LockHolds : public Observer {
 public:
  struct Holder {
    Nanos held = 0;
    // The parts of that time for which its code is known.
    SiteTimes ran;
    SiteTimes waited;

    void code(Coder& coder);
  };
  // The number of the lock at which a thread waits at a site. It is below `lock_count`.
  using Locks = std::map<std::pair<ThreadId, SiteId>, std::size_t>;

  // If set, it is told of each time with which a holder is charged.
  std::function<void(ThreadId holder, TimeRange)> on_hold;

  // `locks` must outlive it.
  LockHolds(const TraceOutline& trace, TimeRange window, const Locks& locks, std::size_t lock_count)
      : window_(window), numbers_(locks), locks_(lock_count), recent_(trace.threads.size()) {}

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::run_sample) recent_[event.thread].sample = {event.site(), event.time};
  }
  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if (was.asleep()) {
      on_wait(id, was, end, cause);
    } else if (was.state == State::queued && std::exchange(recent_[id].is_returning, false)) {
      recent_[id].free_until = end;
    }
  }

  const std::map<ThreadId, Holder>& holders_of(std::size_t lock) const { return locks_[lock].holders; }
  // It codes only the result.
  void code(Coder& coder);

 private:
  struct Lock {
    Nanos handed_over = 0;
    Nanos uncharged = 0;  // in waits that timed out, with no holder known
    std::map<ThreadId, Holder> holders;
  };
  struct Recent {
    std::pair<SiteId, Nanos> sample;  // its last sample, and when that was taken
    TimeRange wait;                   // its last wait
    Nanos free_until = 0;             // Up to here it waited for `lock` itself, and so did not hold it.
    std::size_t lock = 0;             // or kAnyLock, after a wait without a site
    SiteId wait_site = kNoSite;
    bool is_returning = false;  // from that wait, and is not on a core yet
  };
  static constexpr std::size_t kAnyLock = ~std::size_t{0};

  void on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void charge(std::size_t number, ThreadId holder, TimeRange range);

  TimeRange window_;
  const Locks& numbers_;
  std::vector<Lock> locks_;
  std::vector<Recent> recent_;  // by id
};

}  // namespace schedwhy
