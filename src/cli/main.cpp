#include <fcntl.h>
#include <unistd.h>

#include "cli/command_line.hpp"
#include "cli/flag_words.hpp"
#include "record/session/signals.hpp"
#include "sys/descriptor_limit.hpp"

namespace {

// With stderr closed, the trace could become descriptor 2 and have our messages written into it.
void occupy_standard_descriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

}  // namespace

int main(int argc, char** argv) {
  schedwhy::set_option_words(schedwhy::cli::kFlagWords);
  occupy_standard_descriptors();
  schedwhy::make_write_failures_errors();
  schedwhy::raise_descriptor_limit();
  return schedwhy::cli::run_command_line({argv + 1, argv + argc});
}
