#include "record/session/detached.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/session/child.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

void start_detached(const std::string& program, const std::string& argument) {
  const std::optional<User> user = sudo_user();
  const pid_t child = fork();
  if (child != 0) {
    if (child > 0) waitpid(child, nullptr, 0);
    return;
  }
  // After the second fork, the program is not our child.
  if (fork() != 0 || setsid() < 0) _exit(0);
  const int nothing = open("/dev/null", O_RDWR);
  if (prepare_for_exec(user, {.in = nothing, .out = nothing, .err = nothing}))
    execlp(program.c_str(), program.c_str(), argument.c_str(), nullptr);
  _exit(127);
}

}  // namespace schedwhy
