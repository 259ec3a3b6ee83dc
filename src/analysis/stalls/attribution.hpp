#pragma once

#include <limits>
#include <map>
#include <set>

#include "analysis/stalls/cause_table.hpp"

namespace schedwhy {

// Passed as `known_until`, this says that no later history will come.
constexpr Nanos kAllKnown = std::numeric_limits<Nanos>::max();
// Moving a thread or waking a core takes less time than this. A longer wait for an idle core has another
// cause, which samples of throttling or of stolen time may show.
constexpr Nanos kLongIdle = kMillisecond;

// The wake-ups of a stall for which a core had to leave a deep idle state.
struct DeepIdle {
  CpuId cpu = 0;
  IdleExit deepest = {};
  std::int64_t wakeups = 0;
  Nanos latency = 0;  // of them all, at most
};

// Goes through a stall from its start to its end, follows each sleep to its waker, and sums the time by
// cause. It can stop at any moment and continue with a later history. The sums do not depend on where it
// stops.
class Attribution {
 public:
  // A time in which the thread of a link was queued while another thread had the core.
  struct Wait {
    std::size_t link = 0;
    TimeRange range;
  };

  Attribution(ThreadId thread, TimeRange range, std::size_t most_chains);

  // Continues up to `known_until`, and returns the waits that it met, in time order. `history` must hold
  // everything that overlaps the time since the last call, and also the next item of each thread and core.
  std::vector<Wait> advance(const History& history, Nanos known_until);
  bool done() const { return chain_.empty(); }
  // Starts a second pass over the same histories. The links get the same numbers as in the first.
  void restart();

  // The causes are sorted once `done` is true.
  const CauseTable& causes() const { return causes_; }
  // Of the stalled thread's own runs. It stays empty unless the trace shows speeds.
  const RunSpeed& speed() const { return speed_; }
  const DeepIdle& deep_idle() const { return deep_idle_; }
  // Returns the settings of the link's thread at the end of its last wait, or null if it did not wait.
  const Settings* settings_after_waits(std::size_t link) const;
  // Estimates its size in bytes.
  std::size_t memory() const;

 private:
  using Evidence = CauseTable::Evidence;

  // One thread of the chain that is being followed.
  struct ChainThread {
    ThreadId thread = 0;
    TimeRange range;
    Nanos reached = 0;
    std::size_t link = 0;
    Nanos woke_at = kEndOfTime;  // when it woke the thread before it on the chain
    Priority stalled_priority = {};
    ObjectKind object = ObjectKind::unknown;    // on which the thread before it waited
    ObjectKind hangs_on = ObjectKind::unknown;  // its own object, if nothing releases its present wait
    SiteId awaited_at = kNoSite;                // where the thread before it waited
    CauseTable::LockId lock = 0;                // of that wait
    bool after_inference = false;               // Some link up to here is not a wake-up.
    // These are set while it is queued after a wait for the GIL that timed out.
    SiteId retry_site = kNoSite;
    ThreadId retry_holder = kIdle;
  };
  // A time in which one core had one holder. The last thread of the chain either ran on that core or waited
  // for it.
  struct Segment {
    CoreInterval core;
    Nanos searched_until = 0;  // interrupts have been counted up to here
    Nanos reported_until = 0;  // it has been reported as a wait up to here
    Nanos interrupted = 0;
    // These come from the samples of a run.
    Nanos sampled_until = 0;
    SiteTimes sites = {};
    Nanos sampled = 0;
    Nanos spinning = 0;
  };
  struct LastWait {
    Nanos end = 0;
    Settings settings;
  };

  bool step(const History& history, Nanos known_until);
  void begin_interval(const History& history, ChainThread& current);
  void set_object(const TraceOutline& trace, const ChainThread& current);
  void on_queued(const History& history, ChainThread& current, TimeRange range);
  void begin_queued_segment(const History& history, ChainThread& current);
  void begin_segment(ChainThread& current, CoreInterval core);
  void take_interrupts(const History& history, const ChainThread& current, Nanos known_until);
  void take_run_samples(const History& history, const ChainThread& current, Nanos known_until);
  void end_running_segment(const History& history, const ChainThread& current);
  void add_idle_exit(IdleExit exit);
  void end_queued_segment(const History& history, const ChainThread& current);
  CoreInterval next_on_core(const History& history, const ChainThread& current, Nanos until);
  void on_yielded(const History& history, ChainThread& current, TimeRange range);
  void on_asleep(const TraceOutline& trace, ChainThread& current, TimeRange range);
  void pass_to(ThreadId waker, TimeRange range, Nanos woke_at, ChainThread current);
  void pass_to_holder(const TraceOutline& trace, ThreadId holder, TimeRange range);
  void extend_chain(ThreadId thread, TimeRange range, Nanos woke_at, bool inferred);
  bool is_on_chain(ThreadId thread) const;
  bool stands_for_several_threads(const TraceOutline& trace, ThreadId holder);
  bool is_behind_another(const TraceInfo& info) const;
  void report_wait(Nanos until);

  ThreadId thread_;
  TimeRange range_;
  std::size_t most_chains_;
  CauseTable causes_;
  RunSpeed speed_;
  DeepIdle deep_idle_;
  std::vector<ChainThread> chain_;  // used as a stack, since a chain can be too long for recursion
  Evidence evidence_;               // describes the current interval
  Nanos queued_until_ = 0;          // the end of that interval, if it is a wait for a core
  Nanos sampled_throttle_ = 0;      // the throttled time from samples that this wait can still be given
  std::optional<Segment> segment_;
  std::vector<Wait> waits_;
  std::unordered_map<std::size_t, LastWait> last_waits_;         // by link
  std::map<std::string, CauseTable::LockId> locks_;              // by name
  std::unordered_map<std::uint32_t, bool> has_several_threads_;  // by process
  // A segment that lasts beyond `known_until` is reported as a wait before it ends. Its end may then show
  // that interrupts or throttling took all of it. These are the starts of such segments, which the second
  // pass leaves out.
  std::set<Nanos> false_waits_;
};

}  // namespace schedwhy
