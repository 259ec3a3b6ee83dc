#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "cli/help.hpp"
#include "cli/live/signals.hpp"
#include "render/escape.hpp"
#include "sys/descriptor_limit.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::array kCommands{
    CommandEntry{"record", "Record a command, running processes or the whole system", make_record},
    CommandEntry{"summary", "Where each thread's time went, and who was in its way", make_summary},
    CommandEntry{"jobs", "Each iteration of a loop, or frame: release, start, end and deadline misses",
                 make_jobs},
    CommandEntry{"explain", "Why a thread or a frame was late, and what to try", make_explain},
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
    CommandEntry{"view", "A timeline in a browser, which opens on what went wrong", make_view},
    CommandEntry{"export", "A trace in another tool's format, or a slice of it", make_export},
    CommandEntry{"sql", "A query over threads, intervals, wake-ups, jobs, markers and samples", make_sql},
    CommandEntry{"mark", "A marker from a shell script", make_mark},
    CommandEntry{"doctor", "What works on this machine, and how to get more", make_doctor},
};

Result<int> dispatch(std::vector<std::string> arguments) {
  Output out(arguments.empty() ? STDERR_FILENO : STDOUT_FILENO);
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string name = arguments.empty() ? "--help" : arguments.front();
  const auto* entry = std::ranges::find(kCommands, name == "frames" ? "jobs" : name, &CommandEntry::name);
  if (name == "--version") {
    out.line("schedwhy " SCHEDWHY_VERSION);
  } else if (name == "--help" || name == "-h" || name == "help") {
    write_overview(out, kCommands);
  } else if (entry == kCommands.end()) {
    return usage_error("There is no command '" + name + "'. See: schedwhy --help");
  } else {
    const std::unique_ptr<Command> command = entry->make();
    const Interface interface = command->interface();
    const Result<bool> parsed = parse_arguments(interface, {arguments.begin() + 1, arguments.end()});
    if (!parsed) return usage_error(parsed.error().message + " See: schedwhy " + name + " --help");
    if (*parsed) return command->run();
    write_help(out, name, interface);
  }
  TRY(out.finish());
  return arguments.empty() ? 2 : 0;
}

// With stderr closed, the trace could become descriptor 2 and have our messages written into it.
void occupy_standard_descriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

}  // namespace

void say(std::string_view message) {
  Output err(STDERR_FILENO);
  err.line("schedwhy: " + printable(message));
  (void)err.finish();  // there is nowhere left to report that
}

}  // namespace schedwhy::cli

int main(int argc, char** argv) try {
  using namespace schedwhy::cli;
  occupy_standard_descriptors();
  make_write_failures_errors();
  schedwhy::raise_descriptor_limit();
  const schedwhy::Result<int> status = dispatch({argv + 1, argv + argc});
  if (status) return *status;
  say(status.error().message);
  return status.error().code == kWrongUsage ? 2 : 1;
} catch (const std::bad_alloc&) {
  schedwhy::cli::say("Out of memory. Narrow the question with --pid or --thread, or allow more memory.");
  return 1;
}
