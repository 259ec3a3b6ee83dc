#pragma once

#include <span>

#include "event/counting.hpp"

namespace schedwhy {

// The answer of `stat` for one event.
struct Figure {
  // These go from best to worst. The first three have a value.
  enum class Status : std::uint8_t {
    counted,
    scaled,       // an estimate from a part of the time
    lower_bound,  // the source cannot see all of it
    incomplete,   // something was missed: `amount` is only what was seen
    not_counted,
    not_permitted,
    not_supported,
  };

  bool has_value() const { return status <= Status::lower_bound; }

  Status status = Status::counted;
  double amount = 0;  // nanoseconds, or a count
  std::string from;   // "counter", "rusage" or the name of a source
  Caveat caveat;
  bool user_only = false;
  Nanos enabled = 0;  // of the counters
  Nanos running = 0;
  std::optional<double> spread;  // over repeated runs: the standard error of the mean
};

// All the targets, or one thread.
struct CountRow {
  ThreadActivity activity;
  std::vector<Figure> figures;  // by event
};

struct Counts {
  TimeRange range;
  Figure elapsed;
  int runs = 1;
  std::string source;
  CountRow total;
  std::vector<CountRow> threads;
  std::optional<ExitUsage> exit;
};

// The sum over threads or cores, each scaled for the time that its counters had to share the hardware.
Figure sum_counters(std::span<const PlaceReading> places);

// Takes each figure from the best reading that has it. With `per_thread`, the counters must be ones that new
// threads do not inherit.
Counts count_up(const std::vector<CountedEvent>& events, const Readings& readings, bool per_thread);

// The means of one run or more. With several runs, the rows of the threads are left out.
Counts mean_of(const std::vector<Counts>& runs);

}  // namespace schedwhy
