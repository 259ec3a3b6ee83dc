#pragma once

#include <map>

#include "decode/merge.hpp"

namespace schedwhy {

// The running time that the samples of threads miss: that of a thread which lives between two of them, and
// the last of one that exits. It is what a process's CPU clock has gained beyond its threads' samples.
class UnsampledTime {
 public:
  explicit UnsampledTime(RareEvents& out) : out_(&out) {}

  // In each round, before the threads are read. A thread that runs meanwhile then cannot seem to be missed.
  void read_clocks();
  // For each thread that is met. Of a process that is new, the whole clock counts.
  void add_thread(Tid pid, bool process_is_new);
  void describe(const ThreadInfo& thread);
  void add_sampled(Tid pid, Nanos running);
  // What the clock has gained in this round beyond the samples so far. 0 if the last round missed time too,
  // since the process then seems to have brief threads.
  Nanos newly_missed(Tid pid) const;
  // At the end of each round. `since` is the end of the one before.
  void report(Nanos since);
  // For a process that has no thread left.
  void forget(Tid pid, Nanos time);

  // Of all processes, whether by samples or by clocks.
  Nanos running_time_seen() const { return seen_; }

 private:
  struct Process {
    ThreadInfo info;
    std::optional<Nanos> first_clock;
    std::optional<Nanos> clock;
    Nanos sampled = 0;
    Nanos reported = 0;
    bool grew = false;  // in the last round
  };

  void emit(const Process& process, Nanos time);

  RareEvents* out_;
  std::map<Tid, Process> processes_;
  Nanos seen_ = 0;
};

}  // namespace schedwhy
