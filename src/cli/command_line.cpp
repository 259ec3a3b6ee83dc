#include "cli/command_line.hpp"

#include <unistd.h>

#include "cli/help.hpp"
#include "cli/sched/commands.hpp"
#include "render/escape.hpp"

namespace schedwhy::cli {
namespace {

Result<int> dispatch(std::vector<std::string> arguments) {
  Output out(arguments.empty() ? STDERR_FILENO : STDOUT_FILENO);
  join_sched_command(arguments);
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string name = arguments.empty() ? "--help" : arguments.front();
  if (name == "--version") {
    out.line("schedwhy " + std::string(version()));
  } else if (name == "--help" || name == "-h" || name == "help") {
    write_overview(out);
  } else {
    const std::unique_ptr<Command> command = TRY(find_command(name))->make();
    const Interface interface = command->interface();
    const Result<bool> parsed = parse_arguments(interface, {arguments.begin() + 1, arguments.end()});
    if (!parsed) return usage_error(parsed.error().message + " See: schedwhy " + name + " --help");
    if (*parsed) return command->run();
    write_help(out, name, interface);
  }
  TRY(out.finish());
  return arguments.empty() ? 2 : 0;
}

}  // namespace

void say(std::string_view message) {
  Output err(STDERR_FILENO);
  err.line("schedwhy: " + printable(message));
  (void)err.finish();  // there is nowhere left to report that
}

int run_command_line(std::vector<std::string> arguments) try {
  const Result<int> status = dispatch(std::move(arguments));
  if (status) return *status;
  say(status.error().message);
  return status.error().code == kWrongUsage ? 2 : 1;
} catch (const std::bad_alloc&) {
  say("Out of memory. Narrow the question with --pid or --thread, or allow more memory.");
  return 1;
}

}  // namespace schedwhy::cli
