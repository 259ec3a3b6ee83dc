#pragma once

#include <map>

#include "decode/merge.hpp"

namespace schedwhy {

// Measures the running time that the samples of threads miss. That is the time of threads that start and end
// between two samples, and the time between a thread's last sample and its exit. It is what a process's CPU
// clock has gained beyond the sum of its threads' samples.
class UnsampledTime {
 public:
  explicit UnsampledTime(RareEvents& out) : out_(&out) {}

  // Call this in each round before the threads are read. The time of a thread that runs in between then
  // cannot be mistaken for missed time.
  void read_clocks();
  // Call this for each thread that is found. If its process is new, all the time on the process's clock
  // counts.
  void add_thread(Tid pid, bool process_is_new);
  void describe(const ThreadInfo& thread);
  void add_sampled(Tid pid, Nanos running);
  // Returns what the clock has gained in this round beyond the samples so far. Returns 0 if the last round
  // missed time too, because the process then seems to have short-lived threads.
  Nanos newly_missed(Tid pid) const;
  // Call this at the end of each round. `since` is the end of the previous round.
  void report(Nanos since);
  // Call this for a process that has no thread left.
  void forget(Tid pid, Nanos time);

  // The running time of all processes, whether it was seen in samples or on their clocks.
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
