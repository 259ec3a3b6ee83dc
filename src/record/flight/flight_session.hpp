#pragma once

#include "record/flight/incident_saver.hpp"
#include "record/session/session_options.hpp"
#include "record/watch/exec_hook.hpp"

namespace schedwhy {

// The least that `FlightRecorder::Options::bytes` may be here. Less would hardly hold a full checkpoint.
constexpr std::size_t kSmallestFlightTrace = 256 << 10;

struct FlightPlan {
  FlightRecorder::Options recorder;  // its `bytes` also limits each file
  std::string path;                  // the traces are named after it
  std::size_t most_traces = 20;
  bool save_at_end = false;
  std::optional<std::string> exec;  // a shell command, to be run for each saved trace

  std::function<void()> on_start;
  IncidentSaver::Sink on_incident;
  // Called when all traces are saved, before the wait for the command.
  std::function<void(const LiveSelection& watched, const IncidentSaver::Counts&)> on_end;
  // These two need `exec`. The first is called on the thread that saves, and the second after `on_end`.
  std::function<ExecHook::Variables(const Incident&, const std::string& path)> variables_of;
  std::function<void(const ExecHook::Counts&)> on_exec_end;
};

// Runs a flight recorder without root until the capture ends. SIGUSR1 is a trigger. Returns the exit status.
Result<int> run_flight_recorder(SessionOptions options, const FlightPlan& plan);

}  // namespace schedwhy
