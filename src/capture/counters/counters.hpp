#pragma once

#include "base/descriptor.hpp"
#include "capture/counters/core_pmus.hpp"

namespace schedwhy {

// The perf counters of some events. Opening never fails: the readings of an event that cannot be counted hold
// the reason.
class Counters {
 public:
  enum class Children : bool { left_out, included };

  Counters() = default;
  static Counters of_cores(const std::vector<CountedEvent>& events);
  // Counts each thread of these processes, or of all processes if `pids` is empty.
  static Counters of_processes(const std::vector<CountedEvent>& events,
                               const std::vector<std::uint32_t>& pids, Children children);
  // Counts our child from its exec on.
  static Counters of_command(const std::vector<CountedEvent>& events, std::uint32_t pid, Children children);

  // Returns, for each event, what was counted since the last call or since the start.
  std::vector<EventReadings> take();
  const std::vector<ThreadActivity>& threads() const { return threads_; }

 private:
  struct Part {
    Descriptor counter;
    CounterReading last;
  };
  struct Place {
    std::uint32_t tid = 0;
    std::vector<Part> parts;
  };
  struct OfEvent {
    EventReadings outcome;  // without its places
    std::vector<Place> places;
  };
  class Opener;

  void open(const std::vector<CountedEvent>& events, const CpuSet& cores, Children children, bool at_exec);

  std::vector<ThreadActivity> threads_;
  std::vector<OfEvent> events_;
};

}  // namespace schedwhy
