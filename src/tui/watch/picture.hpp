#pragma once

#include <unordered_map>

#include "event/trace_outline.hpp"
#include "tui/watch/stall_log.hpp"
#include "tui/watch/strip.hpp"
#include "tui/watch/thread_choice.hpp"

namespace schedwhy::tui {

// The growth of the kernel's counters between two readings, from a source that sees no switches.
struct Sample {
  ThreadId thread = 0;
  TimeRange range;
  KernelCounters growth;
};

struct CoreTime {
  Nanos busy = 0;
  Nanos idle = 0;
  Nanos unseen = 0;
  Nanos offline = 0;
  ThreadId chief = kIdle;  // who ran longest, of the threads that a filter lets through
  Nanos chief_time = 0;

  Nanos length() const { return busy + idle + unseen + offline; }
};

struct SlotTimes {
  Nanos running = 0;
  Nanos queued = 0;
  Nanos sleeping = 0;
  Nanos blocked = 0;
  Nanos stopped = 0;
  Nanos off_core = 0;
  Nanos unknown = 0;
  Nanos worst_wait = 0;  // whole, though only a part of it may lie here
  bool stalled = false;
  bool lost = false;

  Nanos length() const { return running + queued + sleeping + blocked + stopped + off_core + unknown; }
};

struct Happenings {
  double switches = 0;  // a sample's are shared among its slots
  double migrations = 0;
  Nanos sampled_running = 0;
  Nanos sampled_queued = 0;
};

// What a thread did in one slot, or in all on screen.
struct ThreadTime : SlotTimes, Happenings {};

// All that the lanes and the table show, summed by slot. Each interval is added once, when it has ended, so
// the cost of a frame does not depend on how many events lie behind it.
class Picture {
 public:
  Picture(const TraceOutline& trace, Grid grid, ThreadChoice choice, StallLimit limit);

  const Grid& grid() const { return grid_; }
  const ThreadChoice& choice() const { return choice_; }
  // The time that it takes in.
  TimeRange window() const { return window_; }
  TimeRange on_screen() const { return window_.clip(grid_.range().start, grid_.range().end); }

  // From now on it takes in the future too, and shows a running tracker's open intervals.
  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores);
  void slide_to(Slot first) { grid_.first = first; }
  // Nothing earlier is shown. Only `tidy` frees the memory.
  void forget_before(Nanos time) { window_.start = std::max(window_.start, time); }
  void tidy();

  void add_interval(ThreadId id, State state, Detail detail, TimeRange range, Nanos wait_start);
  void add_core_interval(CpuId cpu, ThreadId holder, TimeRange range);
  void add_switch(ThreadId id, Nanos time);
  void add_migration(ThreadId id, Nanos time);
  void add_sample(const Sample& sample);

  // By column.
  std::vector<CoreTime> core_lane(CpuId cpu) const;
  std::vector<ThreadTime> thread_lane(ThreadId id) const;
  ThreadTime total(ThreadId id) const;
  // Those counters have a value that any sample had.
  const KernelCounters& sampled_counters() const { return sampled_counters_; }

 private:
  struct CoreStrip {
    Strip<CoreTime> times;
    std::unordered_map<ThreadId, Nanos> last_slot;
  };
  struct ThreadStrips {
    Strip<SlotTimes> times;
    Strip<Happenings> happenings;
  };

  // Null for a thread that is not wanted.
  ThreadStrips* strips_of(ThreadId id);
  Happenings* happenings_at(ThreadId id, Nanos time);
  void append(CoreStrip& strip, ThreadId holder, TimeRange range) const;
  void append(Strip<SlotTimes>& strip, ThreadId id, State state, Detail detail, TimeRange range,
              Nanos wait_start) const;
  int forgotten_columns() const;
  template <class SeeTimes, class SeeHappenings>
  void visit(ThreadId id, SeeTimes see_times, SeeHappenings see_happenings) const;
  void apply_samples(ThreadTime& time) const;

  const TraceOutline* trace_;
  Grid grid_;
  ThreadChoice choice_;
  StallLimit limit_;
  TimeRange window_;
  std::vector<CoreStrip> cores_;
  std::vector<std::unique_ptr<ThreadStrips>> threads_;  // by id
  KernelCounters sampled_counters_;
  const std::vector<ThreadState>* open_threads_ = nullptr;
  const std::vector<CoreState>* open_cores_ = nullptr;
};

}  // namespace schedwhy::tui
