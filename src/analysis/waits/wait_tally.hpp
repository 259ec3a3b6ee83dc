#pragma once

#include <unordered_map>

#include "analysis/selection.hpp"
#include "state/observer.hpp"

namespace schedwhy {

class Coder;

// Waits that are alike in all that the trace says of them.
struct WaitClass {
  SiteId site = kNoSite;
  WaitCall call = WaitCall::unknown;
  State state = State::sleeping;  // `queued` for a yield, and `unknown` for time off core.
  Detail detail = Detail::none;
  bool of_kernel_thread = false;

  bool operator==(const WaitClass&) const = default;
};

// Who ended a wait. If it timed out or its end was not seen, this is the recorded holder, where there is one.
struct WaitEnder {
  Waker waker;
  bool is_holder = false;

  bool operator==(const WaitEnder&) const = default;
};

struct WaitSum {
  std::int64_t count = 0;
  Nanos duration = 0;
  TimeRange longest = {};
  std::int64_t timeouts = 0;  // Those that the timer of their own call ended.
  Nanos inferred = 0;         // The time of those whose site was not checked.

  void add(const WaitSum& other) {
    count += other.count;
    duration += other.duration;
    timeouts += other.timeouts;
    inferred += other.inferred;
    // The earlier of two equals wins, so that the order of adding does not matter.
    if (std::pair(other.longest.length(), longest.start) > std::pair(longest.length(), other.longest.start))
      longest = other.longest;
  }
  bool operator==(const WaitSum&) const = default;
};

// Sums the time that the selected threads were off their cores by their own doing. It keeps one sum for each
// class and waiter, and one for each class and ender, so its memory does not grow with the events.
class WaitTally : public Observer {
 public:
  template <class Who>
  struct Key {
    WaitClass waits;
    Who who = {};

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key<ThreadId>& key) const noexcept { return mix(key.waits, key.who); }
    std::size_t operator()(const Key<WaitEnder>& key) const noexcept {
      return mix(key.waits, key.who.waker.id);
    }
    static std::size_t mix(const WaitClass& waits, std::uint32_t who) {
      const std::uint64_t word =
          std::uint64_t{waits.site} << 40 ^ std::uint64_t{who} << 8 ^ static_cast<std::uint8_t>(waits.call);
      return static_cast<std::size_t>(word * 0x9e3779b97f4a7c15ULL >> 32);
    }
  };
  template <class Who>
  using Sums = std::unordered_map<Key<Who>, WaitSum, Hash>;

  // Both must outlive it.
  WaitTally(const TraceOutline& trace, const Selection& selection) : trace_(trace), selection_(selection) {}

  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if ((!is_runnable(was.state) || was.yielded()) && selection_.has_thread(id)) add(id, was, end, cause);
  }
  void absorb(const WaitTally& later, Nanos boundary);
  void code(Coder& coder);

  const Sums<ThreadId>& by_waiter() const { return by_waiter_; }
  const Sums<WaitEnder>& by_ender() const { return by_ender_; }
  // The time in which the trace does not say whether a thread waited.
  Nanos unknown() const { return unknown_; }

 private:
  void add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

  const TraceOutline& trace_;
  const Selection& selection_;
  Sums<ThreadId> by_waiter_;
  Sums<WaitEnder> by_ender_;
  Nanos unknown_ = 0;
};

}  // namespace schedwhy
