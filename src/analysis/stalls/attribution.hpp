#pragma once

#include <limits>
#include <set>

#include "analysis/stalls/cause_table.hpp"

namespace schedwhy {

// As `known_until`: the history holds all that there is.
constexpr Nanos kAllKnown = std::numeric_limits<Nanos>::max();

// Goes through a stall from its start to its end, follows each sleep to its waker, and sums the time by
// cause. It can stop at any moment and go on with a later history, and the sums do not depend on where.
class Attribution {
 public:
  // Time in which the thread of a link was queued while another had the core.
  struct Wait {
    std::size_t link = 0;
    TimeRange range;
  };

  Attribution(ThreadId thread, TimeRange range, std::size_t most_chains);

  // Goes on up to `known_until`, and returns the waits on the way, in time order. `history` must hold all
  // that overlaps the time since the last call, and the next item after it of each thread and core.
  std::vector<Wait> advance(const History& history, Nanos known_until);
  bool done() const { return tasks_.empty(); }
  // For a second pass over the same histories. It finds the same links.
  void restart();

  // In order, once it is done.
  const CauseTable& causes() const { return causes_; }
  // Those of the link's thread at the end of its last wait. Null if it had none.
  const Settings* settings_after_waits(std::size_t link) const;
  // Roughly, in bytes.
  std::size_t memory() const;

 private:
  using Evidence = CauseTable::Evidence;

  // One thread of the chain that is being followed.
  struct Task {
    ThreadId thread = 0;
    TimeRange range;
    Nanos reached = 0;
    std::size_t link = 0;
    Nanos woke_at = kEndOfTime;  // when it woke the thread before it on the chain
    Priority stalled_priority = {};
  };
  // A run of the last task's thread, or one holder's time on the core that it waited for.
  struct Piece {
    CoreInterval hold;
    Nanos searched_until = 0;  // for interrupts
    Nanos reported_until = 0;  // as a wait
    Nanos interrupted = 0;
  };
  struct LastWait {
    Nanos end = 0;
    Settings settings;
  };

  bool step(const History& history, Nanos known_until);
  void begin_interval(const History& history, Task& task);
  void begin_core_interval(const History& history, Task& task);
  void begin_piece(Task& task, CoreInterval hold);
  void take_interrupts(const History& history, const Task& task, Nanos known_until);
  void end_run(const History& history, const Task& task);
  void end_core_interval(const History& history, const Task& task);
  void on_asleep(const TraceInfo& info, const Task& task, TimeRange range);
  void pass_to(ThreadId waker, TimeRange range, Nanos woke_at, Task task);
  bool is_behind_another(const TraceInfo& info) const;
  void report_wait(Nanos until);

  ThreadId thread_;
  TimeRange range_;
  std::size_t most_chains_;
  CauseTable causes_;
  std::vector<Task> tasks_;  // a stack, since a chain can have any number of links
  Evidence evidence_;        // of the interval at hand
  Nanos queued_until_ = 0;   // the end of that interval, if it is a wait for a core
  Nanos sampled_throttle_ = 0;
  std::optional<Piece> piece_;
  std::vector<Wait> waits_;
  std::unordered_map<std::size_t, LastWait> last_waits_;  // by link
  // A holder whose time outlasts `known_until` is reported as a wait before its end shows that interrupts or
  // throttling took all of it. These are the starts of such core_intervals, which the second pass leaves out.
  std::set<Nanos> false_waits_;
};

}  // namespace schedwhy
