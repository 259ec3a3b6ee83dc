#pragma once

#include "record/flight/incident_saver.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy {

// The least that `FlightRecorder::Options::bytes` may be here. Less would hardly hold a full checkpoint.
constexpr std::size_t kSmallestFlightTrace = 256 << 10;

struct FlightPlan {
  FlightRecorder::Options recorder;  // its `bytes` also limits each file
  std::string path;                  // the traces are named after it
  std::size_t most_traces = 20;
  bool save_at_end = false;

  std::function<void()> on_start;
  IncidentSaver::Sink on_incident;
  // Called when all traces are saved, before the wait for the command.
  std::function<void(const LiveSelection& watched, const IncidentSaver::Counts&)> on_end;
};

// Runs a flight recorder without root until the capture ends. SIGUSR1 is a trigger. Returns the exit status.
Result<int> run_flight_recorder(SessionOptions options, const FlightPlan& plan);

}  // namespace schedwhy
