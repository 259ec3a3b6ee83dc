#include "cli/live/flight_options.hpp"

#include <unistd.h>

#include <filesystem>

#include "cli/arguments.hpp"
#include "cli/live/freeze_option.hpp"
#include "cli/live/messages.hpp"
#include "record/flight/flight_session.hpp"
#include "report/capture.hpp"
#include "report/incident.hpp"

namespace schedwhy::cli {
namespace {

Result<FlightRecorder::Options> parse_recorder_options(const FlightOptions& flight) {
  if (!flight.last)
    return usage_error("Triggers and their options belong to the flight recorder: add --last 10s.");
  FlightRecorder::Options options;
  options.before = TRY(value_of("--last", parse_duration(*flight.last)));
  if (flight.after) options.after = TRY(value_of("--after", parse_duration(*flight.after)));
  constexpr Nanos kDay = 86'400 * kSecond;
  if (options.before < 100 * kMillisecond || options.before > kDay)
    return usage_error("--last must be from 100ms to a day, like 10s.");
  if (options.after > kDay) return usage_error("--after must be a day at most, like 500ms.");
  if (flight.max_size) options.bytes = TRY(parse_size("--max-size", *flight.max_size, kSmallestFlightTrace));
  if (flight.longer_than) {
    options.triggers.longer_than = TRY(parse_time_limit("--longer-than", *flight.longer_than));
    if (options.triggers.longer_than >= options.before)
      return usage_error(
          "--longer-than must be less than --last, or no trace would hold the start of a wait.");
  }
  if (flight.deadline) {
    JobOptions& jobs = options.triggers.late_jobs.emplace();
    if (flight.deadline != "period") jobs.deadline = TRY(parse_deadline(*flight.deadline));
    jobs.overdue_after = overdue_limit(options.before);
    if (jobs.deadline >= options.before)
      return usage_error("--deadline must be less than --last, or no trace would hold the start of a frame.");
  }
  if (flight.on_freeze) {
    options.triggers.freezes = TRY(parse_freeze_length("--on-freeze", *flight.on_freeze));
    if (options.triggers.freezes >= options.before)
      return usage_error(
          "--on-freeze must be less than --last, or no trace would hold the start of a freeze.");
  }
  if (!flight.threads.empty() && !options.triggers.any())
    return usage_error("--thread picks whose stalls trigger: add --on-freeze, --longer-than or --deadline.");
  options.filter.threads = flight.threads;
  return options;
}

Result<> explain_incident(Output& out, const Trigger& trigger, TraceKeeper::Saved& saved) {
  const store::TraceFile file = TRY(store::TraceFile::open(std::move(saved.fd), saved.path));
  const std::optional<Stall> stall = TRY(explain_trigger(file, trigger));
  write_incident_stall(out, trigger, saved.path, file.outline(), stall);
  return Ok{};
}

void tell_incident(const Incident& incident, Result<TraceKeeper::Saved> saved, bool quiet) {
  if (stderr_is_stuck()) return;  // saving the next trace matters more than describing this one
  if (!saved) return say(describe_triggers(incident) + " Not saved. " + saved.error().message);
  Output err(STDERR_FILENO);
  write_incident(err, incident, saved->path, incident.window.range(), saved->bytes);
  if (!quiet) {
    const Trigger& trigger = incident.main_trigger();
    if (const Result<> explained = explain_incident(err, trigger, *saved); !explained)
      write_unexplained_incident(err, trigger, saved->path, explained.error());
  }
  (void)err.finish();  // there is nowhere left to report that
}

void tell_flight_end(const LiveSelection& watched, const IncidentSaver::Counts& counts, bool quiet) {
  warn_unless_stuck(closing_warning_texts(watched));
  if (counts.left_out > 0) warn_unless_stuck({unsaved_traces_text(counts.left_out)});
  if (quiet) return;
  say_unless_stuck(flight_end_text(counts.saved + counts.left_out + counts.failed, counts.saved,
                                   watched.outline().range.length()));
}

// The command may change its folder, and must not take a path for an option.
ExecHook::Variables saved_trace_variables(const Incident& incident, const std::string& path) {
  std::error_code failure;
  const std::filesystem::path whole = std::filesystem::absolute(path, failure);
  return incident_variables(incident, failure ? "./" + path : whole.string());
}

void tell_trace_hook_end(const ExecHook::Counts& counts) {
  if (counts.failed() > 0) say_unless_stuck(exec_failures_text(counts.failed(), counts.runs));
  if (counts.skipped > 0) say_unless_stuck(unrun_commands_text(counts.skipped, ExecHook::kMostAtOnce));
  if (counts.running > 0) say_unless_stuck(exec_leftovers_text(counts.running));
}

}  // namespace

Interface FlightOptions::added_to(Interface record) {
  const std::vector<Option> own{
      {"--last", "TIME",
       "Be a flight recorder: keep only this much, in memory, and save it as FILE-001 and so on when a "
       "trigger fires. SIGUSR1 and SCHEDWHY_TRIGGER in the program always do.",
       &last},
      {"--longer-than", "TIME", "With --last: trigger when a target waits this long for a core.",
       &longer_than},
      {"--deadline", "TIME|period",
       "With --last: trigger when a frame or a loop's iteration takes longer than this.", &deadline},
      freeze_option("--on-freeze", "With --last: trigger on a freeze of a target.", on_freeze),
      {"--thread", "NAME|TID", "With --last: only this thread's stalls trigger. Can be repeated.", &threads},
      {"--after", "TIME", "With --last: how much to keep of what follows a trigger; 500ms by default.",
       &after},
      {"--max-traces", "N", "With --last: the highest number that a trace may have; 20 by default.",
       &max_traces},
      {"--max-size", "SIZE", "With --last: the largest trace, in memory and on disk; 64M by default.",
       &max_size},
      {"--save-at-end", "", "With --last: the end of the recording is a trigger too.", &save_at_end},
      {"--exec", "COMMAND",
       "With --last: run this shell command on each saved trace, which is $SCHEDWHY_TRACE.", &exec},
  };
  record.options.insert(record.options.end(), own.begin(), own.end());
  record.examples.emplace_back("sudo schedwhy record --last 10s --longer-than 20ms -p 4121",
                               "For days: the ten seconds before each wait of 20 ms.");
  return record;
}

bool FlightOptions::wanted() const {
  return last || longer_than || deadline || on_freeze || !threads.empty() || after || max_traces ||
         max_size || exec || save_at_end;
}

Result<int> record_flight(const FlightOptions& flight, const LiveOptions& live, const std::string& path) {
  FlightPlan plan;
  plan.recorder = TRY(parse_recorder_options(flight));
  plan.path = path;
  if (flight.max_traces) plan.most_traces = TRY(parse_count("--max-traces", *flight.max_traces, 1, 9999));
  plan.save_at_end = flight.save_at_end;
  plan.exec = flight.exec;
  plan.variables_of = saved_trace_variables;
  plan.on_exec_end = tell_trace_hook_end;
  plan.on_start = [&] {
    if (!live.quiet) say_unless_stuck(flight_start_text(plan.recorder.before, getpid()));
  };
  plan.on_incident = [&](const Incident& incident, Result<TraceKeeper::Saved> saved) {
    tell_incident(incident, std::move(saved), live.quiet);
  };
  plan.on_end = [&](const LiveSelection& watched, const IncidentSaver::Counts& counts) {
    tell_flight_end(watched, counts, live.quiet);
  };
  return run_flight_recorder(TRY(live.session_options()), plan);
}

}  // namespace schedwhy::cli
