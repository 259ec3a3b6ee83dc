#pragma once

#include <deque>
#include <mutex>

#include "record/session/session.hpp"
#include "record/watch/exec_hook.hpp"

namespace schedwhy {

// Runs the user's command once for each saved trace. Traces are few and each matters, so one that finds too
// many commands running waits for its turn.
class TraceHook {
 public:
  explicit TraceHook(ExecHook hook) : hook_(std::move(hook)) {}

  // Any thread may call this. The rest is for the session's loop.
  void add(ExecHook::Variables variables) {
    // With commands that hang, the traces of days must not pile up here.
    constexpr std::size_t kMostWaiting = 64;
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(variables));
    if (waiting_.size() <= kMostWaiting) return;
    waiting_.pop_front();
    ++dropped_;
  }

  // Starts the commands that have room. Returns whether all have ended.
  bool advance() {
    hook_.reap();
    while (hook_.has_room()) {
      const std::optional<ExecHook::Variables> next = take();
      if (!next) return hook_.counts().running == 0;
      hook_.run(*next);
    }
    return false;
  }

  // Call it when all traces are saved. The last trace gets its command even if the earlier ones hang.
  ExecHook::Counts finish(Session& session) {
    // That is long enough to copy a trace, and well within the time that systemd gives a service to stop.
    constexpr Nanos kLongestWait = 10 * kSecond;
    const Nanos deadline = monotonic_now() + kLongestWait;
    session.wait_until([&] { return advance() || monotonic_now() > deadline; }, kLongestWait);
    for (; waiting_.size() > 1; waiting_.pop_front()) ++dropped_;
    if (const std::optional<ExecHook::Variables> last = take()) hook_.run(*last);
    return hook_.counts();
  }

 private:
  std::optional<ExecHook::Variables> take() {
    const std::lock_guard lock(mutex_);
    hook_.skip(std::exchange(dropped_, 0));
    if (waiting_.empty()) return std::nullopt;
    ExecHook::Variables first = std::move(waiting_.front());
    waiting_.pop_front();
    return first;
  }

  ExecHook hook_;
  std::mutex mutex_;  // guards the next two
  std::deque<ExecHook::Variables> waiting_;
  std::int64_t dropped_ = 0;
};

}  // namespace schedwhy
