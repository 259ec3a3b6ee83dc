#include "analysis/waits/lock_holds.hpp"

#include "analysis/index/coder.hpp"
#include "analysis/waits/wait_graph.hpp"
#include "base/overlap.hpp"

namespace schedwhy {

void LockHolds::on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const ThreadId waker = waking_thread(cause);
  const auto known = numbers_.find({id, was.site});
  Recent& recent = recent_[id];
  if (known == numbers_.end()) {
    recent.wait = {was.since, end};
    recent.wait_site = was.site;
    if (was.site != kNoSite || waker == kIdle || was.state != State::sleeping) return;
  }
  recent.lock = known != numbers_.end() ? known->second : kAnyLock;
  recent.free_until = end;
  recent.is_returning = true;
  if (known == numbers_.end()) return;

  Lock& lock = locks_[known->second];
  const TimeRange range = window_.clip(std::max(was.since, std::exchange(lock.handed_over, end)), end);
  if (const ThreadId holder = waker != kIdle ? waker : was.holder; is_thread(holder)) {
    charge(known->second, holder, {range.start - std::exchange(lock.uncharged, 0), range.end});
  } else {
    lock.uncharged += range.length();
  }
}

void LockHolds::charge(std::size_t number, ThreadId holder, TimeRange range) {
  const Recent& recent = recent_[holder];
  if (recent.lock == number || recent.lock == kAnyLock)
    range.start = std::max(range.start, recent.free_until);
  if (range.length() <= 0) return;
  if (on_hold) on_hold(holder, range);
  Holder& sums = locks_[number].holders[holder];
  sums.held += range.length();
  // Several short waits, as in one fsync, leave only the last to be seen here.
  if (overlap(range, recent.wait) > 0 && recent.wait.end >= recent.sample.second) {
    sums.waited.add({recent.wait_site, range.length()});
  } else if (range.contains(recent.sample.second)) {
    sums.ran.add({recent.sample.first, range.length()});
  }
}

void LockHolds::Holder::code(Coder& coder) { coder.all(*this, held, ran, waited); }

void LockHolds::code(Coder& coder) {
  for (Lock& lock : locks_) {
    coder(lock.holders);
    for (const auto& [id, holder] : lock.holders) coder.expect_thread(id);
  }
}

}  // namespace schedwhy
