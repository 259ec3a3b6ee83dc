#pragma once

#include "event/counting.hpp"
#include "record/session/child.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy {

struct CountingPlan {
  std::vector<CountedEvent> events;
  bool per_thread = false;
  Redirection command_streams;
  Nanos interval = 0;  // 0 for the whole run at once
  // Gets the readings of each interval. It returns false to end the run, when nobody reads the output any
  // more.
  std::function<Result<bool>(const Readings&)> on_interval;
};

struct CountedRun {
  int status = 0;
  bool cut_short = false;            // by a failure, of which the user has been told, or by an interruption
  std::optional<Readings> readings;  // of the whole run; nothing after a failure, or with intervals
};

// One run of `stat`. It opens the counters, and a source of scheduling events only if they are not enough.
Result<CountedRun> count_one_run(SessionOptions options, const CountingPlan& plan);

}  // namespace schedwhy
