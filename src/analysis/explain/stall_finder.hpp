#pragma once

#include "analysis/selection.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Below this, a wait is the normal cost of sharing a machine.
constexpr Nanos kNotableStall = 2 * kMillisecond;

// A stretch of one thread's time that may be worth explaining.
struct Suspect {
  // Only the suspects of the highest rank are shown, so that an idle thread never outranks a stalled one.
  enum class Rank : std::uint8_t { short_wait, sleep, stall };

  ThreadId thread = 0;
  TimeRange range;
  Rank rank = Rank::stall;
  ThreadId waker = 0;  // of a sleep
};

// One cheap pass that keeps the longest suspects of each rank. docs/explain.md has the rules.
class StallFinder : public Observer {
 public:
  // With `named`, the user asked for these threads, so their ordinary sleeps are of interest too.
  StallFinder(const TraceOutline& trace, const Selection& selection, bool named, std::size_t most);

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind > EventKind::migrate) [[unlikely]]
      on_rare_event(event);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (was.state == State::running) {
      if (trace_.info.sees.interrupts || trace_.info.sees.steal) [[unlikely]]
        on_run(id, was, end);
    } else if (end - was.since > least_ || was.released != 0) {
      on_wait(id, was, end, cause);
    }
  }

  // Longest first within each rank, highest rank first.
  std::vector<Suspect> finish();

 private:
  // How long a thread had been held up, by itself or through those that it waited for, up to some moments.
  struct Delays {
    std::vector<std::pair<Nanos, Nanos>> sums;
    Nanos busy_since = 0;  // no timer or interrupt has been waited for since, along its chain of wakers
    Nanos exit = 0;
    ThreadId parent = 0;

    void add(TimeRange range, Nanos delay);
    Nanos until(Nanos time) const;
  };
  struct Burst {
    TimeRange range;
    Nanos time = 0;
  };
  struct Core {
    int depth = 0;
    Nanos entered = 0;
    Burst burst;                // interrupts that leave little time in between
    std::vector<Burst> thefts;  // since the last switch
    Nanos scattered = 0;        // the time of all others
  };

  void on_rare_event(const Event& event);
  void end_burst(Core& core);
  void on_run(ThreadId id, const ThreadState& was, Nanos end);
  void on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_sleep(ThreadId id, TimeRange range, Waker waker);
  void offer(Suspect suspect);
  bool is_join(const Suspect& suspect) const;

  const TraceOutline& trace_;
  const Selection& selection_;
  bool named_;
  std::size_t most_;
  Nanos least_ = 0;             // anything shorter changes nothing
  std::vector<Delays> delays_;  // by id
  std::vector<Core> cores_;
  std::array<std::vector<Suspect>, 4> heaps_;  // by rank, then the stalls that may yet prove to be joins
};

}  // namespace schedwhy
