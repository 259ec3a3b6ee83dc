#pragma once

#include <unordered_map>

#include "analysis/totals.hpp"

namespace schedwhy {

// What the kernel's own counters say of each thread, from the births, snapshots and exits in a trace.
class CounterLog {
 public:
  struct Reading {
    Nanos time = 0;
    KernelCounters counters;
  };
  struct Span {
    Reading first;
    Reading last;
  };

  // The growth of each counter that both readings have.
  static KernelCounters growth(const KernelCounters& from, const KernelCounters& to);

  // Returns the growth since the thread's reading before, and the time between the two.
  std::pair<KernelCounters, TimeRange> add(const Event& event, const ThreadNote& note);
  void absorb(const CounterLog& later);

  // Null for a thread with fewer than two readings.
  const Span* span_of(ThreadId id) const;

 private:
  std::unordered_map<ThreadId, Span> spans_;
};

}  // namespace schedwhy
