#include <fcntl.h>
#include <unistd.h>

#include "cli/help.hpp"
#include "cli/live/signals.hpp"
#include "render/escape.hpp"
#include "sys/descriptor_limit.hpp"

namespace schedwhy::cli {
namespace {

Result<int> dispatch(std::vector<std::string> arguments) {
  Output out(arguments.empty() ? STDERR_FILENO : STDOUT_FILENO);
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
