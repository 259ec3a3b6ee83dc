#include "support/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include <csignal>
#include <stdexcept>

#include "base/strings.hpp"
#include "base/time.hpp"

namespace schedwhy::test {
namespace {

// Files, not pipes, so that a child never waits for the test to read.
Descriptor memory_file(std::string_view content = {}) {
  Descriptor file(memfd_create("test", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content)) throw std::runtime_error("cannot make a memory file");
  lseek(file.get(), 0, SEEK_SET);
  if (content.empty()) fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string content_of(const Descriptor& file) {
  std::string text;
  if (!read_at(file.get(), 0, lseek(file.get(), 0, SEEK_END), text)) throw std::runtime_error("cannot read");
  return text;
}

[[noreturn]] void exec_child(const Words& command, const Launch& launch) {
  for (const char* name : {"SUDO_UID", "SUDO_GID", "SCHEDWHY_CALLED_AS", "COLUMNS", "NO_COLOR"})
    unsetenv(name);
  setenv("TERM", "xterm", 1);
  for (const std::string& setting : launch.environment) putenv(strdup(setting.c_str()));
  if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) _exit(126);
  if (launch.before_exec) launch.before_exec();
  if (launch.user && geteuid() == 0 &&
      (setgroups(0, nullptr) != 0 || setgid(*launch.user) != 0 || setuid(*launch.user) != 0)) {
    _exit(126);
  }
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv.front(), argv.data());
  _exit(127);
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Json> Outcome::json_lines() const {
  std::vector<Json> lines;
  for (const std::string_view line : split(out, '\n')) lines.push_back(Json::parse(line));
  return lines;
}

Process::Process(const Words& command, const Launch& launch) : out_(memory_file()), err_(memory_file()) {
  const Descriptor input = memory_file(launch.input);
  int near_end = -1;
  int far_end = -1;
  winsize size{24, static_cast<unsigned short>(launch.terminal_width), 0, 0};
  if (launch.terminal_width != 0 && openpty(&near_end, &far_end, nullptr, nullptr, &size) != 0) {
    throw std::runtime_error("cannot open a terminal");
  }
  terminal_ = Descriptor(near_end);
  const Descriptor childs_terminal(far_end);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;

  if (terminal_) {
    terminal_.reset();
    login_tty(far_end);
  } else {
    setpgid(0, 0);
    dup2(input.get(), STDIN_FILENO);
    dup2(out_.get(), STDOUT_FILENO);
    dup2(err_.get(), STDERR_FILENO);
  }
  exec_child(command, launch);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const { kill(pid_, number); }

bool Process::running() const {
  siginfo_t info{};
  return pid_ != 0 && waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

std::string Process::first_line() const {
  std::string text;
  eventually([&] {
    const bool over = !running();
    text = content_of(out_);
    return over || text.find('\n') != std::string::npos;
  });
  return text.substr(0, text.find('\n'));
}

Outcome Process::wait() {
  Outcome outcome;
  if (terminal_) (void)read_to_end(terminal_.get(), outcome.out);  // a terminal's end is an error
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  outcome.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  outcome.out += content_of(out_);
  outcome.err = content_of(err_);
  return outcome;
}

bool eventually(const std::function<bool()>& condition) {
  for (const Nanos deadline = monotonic_now() + 60 * kSecond; !condition(); usleep(20'000)) {
    if (monotonic_now() > deadline) return false;
  }
  return true;
}

}  // namespace schedwhy::test
