#include <algorithm>
#include <array>

#include "base/nearest_names.hpp"
#include "cli/command.hpp"
#include "cli/sched/commands.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::array kCommands{
    CommandEntry{"record", "Record a command, running processes or the whole system", make_record},
    CommandEntry{"summary", "Where each thread's time went, and who was in its way", make_summary},
    CommandEntry{"jobs", "Each iteration of a loop, or frame: release, start, end and deadline misses",
                 make_jobs},
    CommandEntry{"flows", "The latency of work that passes several threads, and the stage that takes it",
                 make_flows},
    CommandEntry{"explain", "Why a thread or a frame was late, and what to try", make_explain},
    CommandEntry{"waits", "What threads waited on, and where: locks, files, pipes, page faults", make_waits},
    CommandEntry{"timeline", "Each run of a thread: release, start, end, core and waker", make_timeline},
    CommandEntry{"map", "The cores side by side over time", make_map},
    CommandEntry{"events", "The raw events", make_events},
    CommandEntry{"cores", "The cores, migrations and load of a process, from a trace or live", make_cores},
    CommandEntry{"watch", "Scheduling as it happens; a line whenever a thread is queued", make_watch},
    CommandEntry{"check", "Limits for CI, on a trace or a command", make_check},
    CommandEntry{"diff", "What changed for each thread between two runs", make_diff},
    CommandEntry{"top", "Processes as top shows them, and how long each waits for a core", make_top},
    CommandEntry{"ps", "Processes as ps lists them, with scheduling columns", make_ps},
    CommandEntry{"stat", "Counters as perf stat has them, and the time spent waiting for a core", make_stat},
    CommandEntry{"report", "Where the time went by function, on and off the cores", make_report},
    CommandEntry{"sched", "perf sched's record, latency, timehist, map and script", make_sched},
    CommandEntry{"script", "The events and samples, as perf script prints them", make_script},
    CommandEntry{"view", "A timeline in a browser, which opens on what went wrong", make_view},
    CommandEntry{"export", "A trace in another tool's format, or a slice of it", make_export},
    CommandEntry{"sql", "A query over threads, intervals, wake-ups, jobs, markers and samples", make_sql},
    CommandEntry{"mark", "A marker from a shell script", make_mark},
    CommandEntry{"doctor", "What works on this machine, and how to get more", make_doctor},
    CommandEntry{"man", "The manual pages, for man to show", make_man},
    CommandEntry{"completions", "Completion of commands and options for bash, zsh or fish", make_completions},
};

}  // namespace

std::span<const CommandEntry> all_commands() { return kCommands; }

Result<const CommandEntry*> find_command(std::string_view name) {
  if (const CommandEntry* command = find_sched_command(name)) return command;
  const auto* entry = std::ranges::find(kCommands, name == "frames" ? "jobs" : name, &CommandEntry::name);
  if (entry != kCommands.end()) return entry;
  std::vector<std::string> names{"frames", "help", "--help", "--version", "sched latency", "sched timehist"};
  for (const CommandEntry& known : kCommands) names.emplace_back(known.name);
  return usage_error("There is no command '" + std::string(name) + "'." +
                     did_you_mean(nearest_names(name, names, 2)) + " See: schedwhy --help");
}

std::string_view version() { return SCHEDWHY_VERSION; }

}  // namespace schedwhy::cli
