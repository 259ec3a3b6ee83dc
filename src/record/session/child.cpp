#include "record/session/child.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "record/session/given_scheduling.hpp"
#include "record/session/signals.hpp"
#include "sys/descriptor_limit.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

[[noreturn]] void run_when_released(int channel, const std::vector<std::string>& command,
                                    const std::optional<User>& user, const Redirection& streams) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  char go = 0;
  if (read(channel, &go, 1) != 1) _exit(127);
  if (prepare_for_exec(user, streams)) execvp(argv.front(), argv.data());
  const int code = errno;
  (void)send(channel, &code, sizeof code, MSG_NOSIGNAL);
  _exit(127);
}

}  // namespace

bool prepare_for_exec(const std::optional<User>& user, const Redirection& streams) {
  GivenScheduling::restore();
  const auto redirect = [](int from, int to) { return from < 0 || dup2(from, to) == to; };
  if (!redirect(streams.in, STDIN_FILENO) || !redirect(streams.out, STDOUT_FILENO) ||
      !redirect(streams.err, STDERR_FILENO) || (user && !become(*user))) {
    return false;
  }
  restore_signals();
  restore_descriptor_limit();
  return true;
}

Result<Child> Child::fork(const std::vector<std::string>& command, const std::optional<User>& user,
                          const Redirection& streams) {
  auto [pid, channel] = TRY(Channel::fork("Cannot start the command", [&](const Channel& theirs) {
    run_when_released(theirs.fd(), command, user, streams);
  }));
  Child child;
  child.pid_ = pid;
  child.channel_ = std::move(channel);
  child.program_ = command.front();
  if (user) child.user_name_ = user->name.empty() ? "uid " + std::to_string(user->uid) : user->name;
  return child;
}

Result<> Child::release(const std::function<void()>& meanwhile) {
  constexpr int kWaitMs = 10;  // how long a command that ptrace has stopped waits for `meanwhile`
  const Waiting waiting;
  int code = 0;
  const bool released = write(channel_.fd(), "g", 1) == 1;
  for (pollfd answer{channel_.fd(), POLLIN, 0}; released && poll(&answer, 1, kWaitMs) == 0;) meanwhile();
  const bool failed = released && read(channel_.fd(), &code, sizeof code) > 0;
  channel_.close();
  if (!failed) return Ok{};
  reap();
  if (code == ENOENT) {
    const bool searched = program_.find('/') == std::string::npos;
    return Error{"Cannot run '" + program_ + "': " +
                     (searched ? "command not found. Check the name, or give its path, like ./" + program_
                               : "no such file, or no such interpreter. Check the path."),
                 code};
  }
  Error error = system_error("Cannot run '" + program_ + "'", code);
  error.message += user_name_.empty()
                       ? " Check that it is an executable file."
                       : " It runs as " + user_name_ + ", who called sudo; --keep-root runs it as root.";
  return error;
}

bool Child::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         (info.si_pid != 0 &&
          info.si_code != CLD_TRAPPED);  // waitid reports ptrace stops even without WSTOPPED
}

int Child::reap() const {
  int status = 0;
  if (waitpid(pid_, &status, 0) < 0) return 1;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace schedwhy
