#pragma once

#include <functional>
#include <unordered_map>

#include "analysis/totals/tally_join.hpp"
#include "analysis/totals/totals.hpp"

namespace schedwhy {

// Keeps the first and the last reading of the kernel's own counters for each thread. The readings come from
// the births, snapshots and exits in a trace.
class CounterLog {
 public:
  // What the trace's events have counted so far, whether or not inside the window.
  struct Seen {
    std::int64_t switches = 0;
    std::int64_t migrations = 0;

    Seen operator+(const Seen& other) const {
      return {switches + other.switches, migrations + other.migrations};
    }
    void code(Coder& coder);
  };
  struct Reading {
    Nanos time = 0;
    KernelCounters counters;
    Seen seen;
    bool stale = false;  // `seen` is from a later moment than the counters
  };
  struct Span {
    Reading first;
    Reading last;
    bool is_single = true;  // There was only one reading.

    void code(Coder& coder);
  };

  // Returns the growth of each counter that both readings have.
  static KernelCounters growth(const KernelCounters& from, const KernelCounters& to);

  // Returns the growth since the thread's reading before, and the time between the two.
  std::pair<KernelCounters, TimeRange> add(const Event& event, const ThreadNote& note, Seen seen);
  // `seen_before` gives a thread's counts up to where the later log begins.
  void absorb(const CounterLog& later, const TallyJoin& join,
              const std::function<Seen(ThreadId)>& seen_before);
  void code(Coder& coder);

  void forget(ThreadId id) { spans_.erase(id); }

  // Returns nothing for a thread with fewer than two readings.
  std::optional<Span> span_of(ThreadId id) const;

 private:
  // They are encoded, which takes a fifth of the memory. A trace can have a million threads.
  std::unordered_map<ThreadId, std::string> spans_;
};

}  // namespace schedwhy
