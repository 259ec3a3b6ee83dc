#pragma once

#include <map>
#include <span>

#include "capture/proc/process_finder.hpp"
#include "capture/proc/thread_files.hpp"
#include "capture/proc/unsampled_time.hpp"
#include "capture/stream.hpp"

namespace schedwhy {

// Reads the threads in rounds, and reports those that were born, have run or have ended.
class ProcSampler {
 public:
  enum class Report : bool { changes, everything };

  ProcSampler(const CaptureOptions& options, std::size_t cpu_slots, RareEvents& out);

  void add_target(std::uint32_t pid) { finder_.add_target(pid); }
  void sample(Report report);
  // No later round reports anything from before this time. The next round may report this very time, because
  // a thread that has vanished was last seen then.
  Nanos settled_until() const { return round_.end; }
  std::size_t thread_count() const { return threads_.size(); }
  const std::set<Tid>& processes() const { return finder_.processes(); }
  Nanos running_time_seen() const { return unsampled_.running_time_seen(); }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct Thread {
    ThreadFiles files;
    // The last round found no change, and did not report it.
    bool skipped = false;
    bool zombie = false;
    Nanos read_at = monotonic_now();
    std::optional<double> load = {};  // its share of a core between its last two samples
  };
  using Key = std::pair<Tid, Tid>;  // pid and tid
  // A thread that this round did not find, as its last sample showed it.
  struct Vanished {
    Key key;
    ProcStat stat;
    KernelCounters counters;
    // The most running time that it is likely to have had since that sample.
    Nanos most_running = 0;
  };

  void find_threads();
  void add_thread(Key key);
  // Returns whether the thread is still listed.
  bool sample_thread(Key key, Thread& thread, Report report);
  bool had_siblings(Key key) const;
  TaskReport report_of(Key key, const ProcStat& stat, const KernelCounters& counters, Nanos time) const;
  void emit(TaskReport report);
  void emit_in_full(Key key, const ThreadFiles& files);
  void end_vanished();
  // Returns the share of their `most_running` that the threads are credited with. They all belong to one
  // process.
  double share_of_most_running(std::span<const Vanished> threads) const;
  void emit_vanished(Vanished thread, Nanos running);
  void emit_end(Key key, Nanos time);

  ProcessFinder finder_;
  std::size_t cpu_slots_;
  RareEvents* out_;
  std::map<Key, Thread> threads_;
  std::vector<Vanished> vanished_;  // in this round, in the order of their keys
  // The ids that were taken over in this round by a thread that already had counters.
  std::set<Key> replaced_;
  std::size_t spare_descriptors_;
  TimeRange round_;  // the last one
  UnsampledTime unsampled_;
  std::vector<std::string> warnings_;
};

}  // namespace schedwhy
