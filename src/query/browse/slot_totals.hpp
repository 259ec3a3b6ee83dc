#pragma once

#include <memory>
#include <unordered_map>

#include "analysis/lanes/slot_strip.hpp"
#include "event/checkpoint.hpp"
#include "event/trace_outline.hpp"
#include "query/browse/thread_choice.hpp"

namespace schedwhy {

// The growth of the kernel's counters between two readings, from a source that sees no switches.
struct CounterGrowth {
  ThreadId thread = 0;
  TimeRange range;
  KernelCounters growth;
};

// What a core did in one slot, or in all on screen.
struct CoreSlot {
  Nanos busy = 0;
  Nanos idle = 0;
  Nanos unseen = 0;
  Nanos offline = 0;
  ThreadId top_thread = kIdle;  // the thread that ran longest, among those that match the filter
  Nanos top_thread_time = 0;

  Nanos length() const { return busy + idle + unseen + offline; }
};

// A thread's time by state.
struct SlotTimes {
  Nanos running = 0;
  Nanos queued = 0;
  Nanos sleeping = 0;
  Nanos blocked = 0;
  Nanos stopped = 0;
  Nanos off_core = 0;
  Nanos unknown = 0;
  Nanos worst_wait = 0;  // its whole length, even if only a part of it lies here
  bool stalled = false;
  bool lost = false;

  Nanos length() const { return running + queued + sleeping + blocked + stopped + off_core + unknown; }
};

// A thread's events, and what the samples of its counters say.
struct SlotCounts {
  double switches = 0;  // fractional, since a sample's count is shared among its slots
  double migrations = 0;
  Nanos sampled_running = 0;
  Nanos sampled_queued = 0;
};

// What a thread did in one slot, or in all on screen.
struct ThreadSlot : SlotTimes, SlotCounts {};

// All that the lanes and the table show, summed by slot. Each interval is added once, when it has ended, so
// the cost of a frame does not depend on how many events lie behind it.
class SlotTotals {
 public:
  SlotTotals(const TraceOutline& trace, SlotGrid grid, ThreadChoice choice, Nanos shortest_stall);

  const SlotGrid& grid() const { return grid_; }
  const ThreadChoice& choice() const { return choice_; }
  // Whatever lies outside this time is not added.
  TimeRange window() const { return window_; }
  TimeRange on_screen() const { return window_.clip(grid_.range().start, grid_.range().end); }

  // Follows a live capture. The window then has no end, and answers include the tracker's open intervals.
  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores);
  void slide_to(SlotNumber first) { grid_.first = first; }
  // Hides everything before this time. The memory is freed only by `tidy`.
  void forget_before(Nanos time) { window_.start = std::max(window_.start, time); }
  void tidy();

  void add_interval(ThreadId id, const ThreadState& was, Nanos end);
  void add_core_interval(CpuId cpu, ThreadId holder, TimeRange range);
  void add_switch(ThreadId id, Nanos time);
  void add_migration(ThreadId id, Nanos time);
  void add_sample(const CounterGrowth& sample);

  // These two have an item for each slot on screen.
  std::vector<CoreSlot> core_lane(CpuId cpu) const;
  std::vector<ThreadSlot> thread_lane(ThreadId id) const;
  // These two sum the slots on screen.
  CoreSlot core_total(CpuId cpu) const;
  ThreadSlot total(ThreadId id) const;
  // A counter has a value here if any sample had it.
  const KernelCounters& sampled_counters() const { return sampled_counters_; }

 private:
  // A thread's time in the last slot in which it held the core. It outlasts the slot, since the same threads
  // come back in the next, and would each need new memory.
  struct Held {
    std::int64_t slot = 0;
    Nanos time = 0;
  };
  struct CoreStrip {
    SlotStrip<CoreSlot> times;
    std::unordered_map<ThreadId, Held> held;
    std::int64_t slots = 0;  // how many have been begun
  };
  struct ThreadStrips {
    SlotStrip<SlotTimes> times;
    SlotStrip<SlotCounts> counts;
  };

  // Returns null for a thread that is not wanted.
  ThreadStrips* strips_of(ThreadId id);
  SlotCounts* counts_at(ThreadId id, Nanos time);
  void append(CoreStrip& strip, ThreadId holder, TimeRange range) const;
  void append(SlotStrip<SlotTimes>& strip, ThreadId id, const ThreadState& was, Nanos end) const;
  int forgotten_columns() const;
  template <class SeeTimes, class SeeCounts>
  void visit(ThreadId id, SeeTimes see_times, SeeCounts see_counts) const;
  void apply_samples(ThreadSlot& time) const;

  const TraceOutline* trace_;
  SlotGrid grid_;
  ThreadChoice choice_;
  Nanos shortest_stall_;
  TimeRange window_;
  std::vector<CoreStrip> cores_;
  std::vector<std::unique_ptr<ThreadStrips>> threads_;  // by id
  KernelCounters sampled_counters_;
  const std::vector<ThreadState>* open_threads_ = nullptr;
  const std::vector<CoreState>* open_cores_ = nullptr;
};

}  // namespace schedwhy
