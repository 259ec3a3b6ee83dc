#include "cli/live/messages.hpp"

#include <poll.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy::cli {

bool stderr_is_stuck() {
  constexpr int kTimeoutMs = 500;  // a reader that is only slow makes room within this time
  pollfd writable{STDERR_FILENO, POLLOUT, 0};
  const Waiting waiting;
  return poll(&writable, 1, kTimeoutMs) <= 0;
}

void say_unless_stuck(std::string_view message) {
  if (!stderr_is_stuck()) say(message);
}

void warn_unless_stuck(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) say_unless_stuck("warning: " + warning);
}

}  // namespace schedwhy::cli
