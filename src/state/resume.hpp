#pragma once

#include <algorithm>
#include <vector>

#include "state/open_intervals.hpp"

namespace schedwhy {

// Restores the states of threads and cores from checkpoints, at the start of a replay and after a hole of
// unreadable chunks. A thread that did not change in the hole loses nothing. One that did is unknown for the
// hole alone.
template <class Observer>
class Resumer {
 public:
  explicit Resumer(OpenIntervals<Observer>& intervals) : intervals_(intervals) {}

  // The events from `time` up to the next checkpoint are missing.
  void skip_from(Nanos time) {
    holes_.push_back(time);
    holes_crossed_.resize(intervals_.threads.size());
  }

  void restore(const Checkpoint& checkpoint) {
    restore_cores(checkpoint);
    for (const Checkpoint::Entry& entry : checkpoint.threads) restore_thread(entry, checkpoint.time);
    if (checkpoint.full) end_stale_threads(State::dead);
  }

  // Call it before `finish`. A thread that no checkpoint has confirmed since a hole becomes unknown from that
  // hole on.
  void give_up_on_stale_threads() {
    if (holes_crossed_by_cores_ < holes_.size()) {
      for (std::size_t cpu = 0; cpu < intervals_.cores.size(); ++cpu) {
        intervals_.change_holder(static_cast<CpuId>(cpu), kUnseen, holes_[holes_crossed_by_cores_]);
      }
    }
    end_stale_threads(State::unknown);
  }

 private:
  bool stale(ThreadId id) const { return !holes_.empty() && holes_crossed_[id] < holes_.size(); }

  void restore_cores(const Checkpoint& checkpoint) {
    intervals_.losing_cores = 0;
    for (std::size_t slot = 0; slot < intervals_.cores.size(); ++slot) {
      const auto cpu = static_cast<CpuId>(slot);
      const CoreState& stored = checkpoint.cores[cpu];
      CoreState& core = intervals_.cores[cpu];
      if (holes_crossed_by_cores_ < holes_.size() && stored.since > core.since) {
        const Nanos hole = holes_[holes_crossed_by_cores_];
        intervals_.change_holder(cpu, kUnseen, std::clamp(hole, core.since, stored.since));
        intervals_.change_holder(cpu, kUnseen, stored.since);
      }
      core = stored;
      intervals_.losing_cores += stored.losing ? 1 : 0;
    }
    holes_crossed_by_cores_ = holes_.size();
  }

  void restore_thread(const Checkpoint::Entry& entry, Nanos now) {
    const ThreadId id = entry.id;
    const ThreadState& stored = entry.state;
    ThreadState& thread = intervals_.threads[id];
    if (stale(id)) {
      if (stored.state != State::absent && thread.state != State::dead) bridge_hole(id, stored);
      holes_crossed_[id] = holes_.size();
    }
    const bool same_queue = thread.state == stored.state && thread.cpu == stored.cpu;
    if (thread.state == State::queued && !same_queue) intervals_.observer.on_queue(thread.cpu, id, now, -1);
    if (stored.state == State::queued && !same_queue) intervals_.observer.on_queue(stored.cpu, id, now, +1);
    thread = stored;
  }

  void bridge_hole(ThreadId id, const ThreadState& stored) {
    const ThreadState& thread = intervals_.threads[id];
    if (thread.state == State::absent) {
      intervals_.close(id, stored.born, nullptr);
    } else if (stored.since > thread.since) {
      intervals_.cut(id, std::clamp(holes_[holes_crossed_[id]], thread.since, stored.since));
    } else {
      return;
    }
    intervals_.open(id, State::unknown, Detail::damaged);
    intervals_.close(id, stored.since, nullptr);
  }

  void end_stale_threads(State outcome) {
    if (holes_.empty()) return;
    for (ThreadId id = kFirstThread; id < intervals_.threads.size(); ++id) {
      if (!stale(id) || !intervals_.threads[id].alive()) continue;
      intervals_.cut(id, std::max(holes_[holes_crossed_[id]], intervals_.threads[id].since));
      intervals_.open(id, outcome, Detail::damaged);
      holes_crossed_[id] = holes_.size();
    }
  }

  OpenIntervals<Observer>& intervals_;
  std::vector<Nanos> holes_;                // the time at which each began
  std::vector<std::size_t> holes_crossed_;  // by thread: the holes that a checkpoint has bridged
  std::size_t holes_crossed_by_cores_ = 0;
};

}  // namespace schedwhy
