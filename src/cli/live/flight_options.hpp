#pragma once

#include "cli/live/live_options.hpp"

namespace schedwhy::cli {

// The options of `record --last`.
struct FlightOptions {
  Interface added_to(Interface record);
  // Whether any of them was given.
  bool wanted() const;

  Argument last;
  Argument longer_than;
  Argument deadline;
  Argument on_freeze;
  std::vector<std::string> threads;
  Argument after;
  Argument max_traces;
  Argument max_size;
  Argument exec;
  bool save_at_end = false;
};

// Runs the flight recorder. The traces are named after `path`. Returns the exit status.
Result<int> record_flight(const FlightOptions& flight, const LiveOptions& live, const std::string& path);

}  // namespace schedwhy::cli
