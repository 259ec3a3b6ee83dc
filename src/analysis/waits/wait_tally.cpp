#include "analysis/waits/wait_tally.hpp"

#include <unordered_set>

#include "analysis/index/coder.hpp"

namespace schedwhy {
namespace {

std::optional<WaitEnder> ender_of_wait(const ThreadState& was, Waker waker) {
  if (waker.kind == WakerKind::task && !is_thread(waker.id)) waker = {};
  const bool nobody_ended_it = waker.kind == WakerKind::timer || waker.kind == WakerKind::unknown;
  if (nobody_ended_it && is_thread(was.holder)) return WaitEnder{{WakerKind::task, was.holder}, true};
  if (waker.kind == WakerKind::unknown) return std::nullopt;
  return WaitEnder{waker.kind == WakerKind::timer ? Waker{WakerKind::timer} : waker};
}

}  // namespace

void WaitTally::add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const TimeRange range = selection_.window.clip(was.since, end);
  if (range.length() <= 0 || was.state == State::stopped || !selection_.has_cpu(was.cpu)) return;
  if (!was.waits_at_site()) {
    unknown_ += range.length();
    return;
  }
  const Waker waker = cause != nullptr && cause->kind == EventKind::waking ? cause->waker() : Waker{};
  const WaitClass waits{was.site, was.call, was.state, was.detail, trace_.threads[id].kernel};
  const WaitSum sum{.count = 1,
                    .duration = range.length(),
                    .longest = range,
                    .timeouts = waker == Waker{WakerKind::timer, 0} ? 1 : 0,
                    .inferred = was.site_inferred ? range.length() : 0};
  by_waiter_[{waits, id}].add(sum);
  if (const std::optional<WaitEnder> ender = ender_of_wait(was, waker)) by_ender_[{waits, *ender}].add(sum);
}

void WaitTally::absorb(const WaitTally& later, Nanos /*boundary*/) {
  for (const auto& [key, sum] : later.by_waiter_) by_waiter_[key].add(sum);
  for (const auto& [key, sum] : later.by_ender_) by_ender_[key].add(sum);
  unknown_ += later.unknown_;
}

void code(Coder& coder, WaitClass& waits) {
  coder.all(waits, waits.site, waits.call, waits.state, waits.detail, waits.of_kernel_thread);
}

void code(Coder& coder, WaitEnder& ender) { coder.all(ender, ender.waker, ender.is_holder); }

void code(Coder& coder, WaitSum& sum) {
  coder.all(sum, sum.count, sum.duration, sum.longest, sum.timeouts, sum.inferred);
  coder.expect(sum.count > 0 && sum.duration > 0);
}

template <class Who>
void code(Coder& coder, WaitTally::Key<Who>& key) {
  coder.all(key, key.waits, key.who);
}

void WaitTally::code(Coder& coder) {
  coder(by_waiter_, by_ender_, unknown_);
  std::unordered_set<Key<ThreadId>, Hash> classes;
  for (const auto& [key, sum] : by_waiter_) {
    coder.expect_thread(key.who);
    classes.insert({key.waits});
  }
  for (const auto& [key, sum] : by_ender_) coder.expect(classes.contains({key.waits}));
}

}  // namespace schedwhy
