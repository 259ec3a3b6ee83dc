#include "record/watch/exec_hook.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "record/session/background.hpp"
#include "record/session/child.hpp"

namespace schedwhy {
namespace {

// Starts the command for each request that holds variables, which are separated by zero bytes. It answers
// every request with how many commands are running and how many have succeeded.
class Launcher {
 public:
  Launcher(std::string command, std::optional<User> user)
      : command_(std::move(command)), user_(std::move(user)), nice_(getpriority(PRIO_PROCESS, 0)) {}

  Result<Worker::Answer> operator()(std::string_view variables) {
    std::erase_if(running_, [this](pid_t pid) {
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) == 0) return false;
      successes_ += status == 0 ? 1 : 0;
      return true;
    });
    if (!variables.empty() && std::ssize(running_) <= ExecHook::kMostAtOnce) {
      const pid_t pid = fork();
      if (pid == 0) become_command(variables);
      if (pid > 0) running_.push_back(pid);
    }
    return Worker::Answer{fmt::format("{} {}", running_.size(), successes_)};
  }

 private:
  [[noreturn]] void become_command(std::string_view variables) const {
    lower_own_priority(nice_);
    for (const std::string_view variable : split(variables, '\0')) {
      const auto [name, value] = split_once(variable, '=');
      setenv(("SCHEDWHY_" + std::string(name)).c_str(), std::string(value).c_str(), 1);
    }
    // Our stdin belongs to the watched command, so the hook must not read from it.
    if (prepare_for_exec(user_, {.in = open("/dev/null", O_RDONLY | O_CLOEXEC)}))
      execl("/bin/sh", "sh", "-c", command_.c_str(), nullptr);
    _exit(127);
  }

  std::string command_;
  std::optional<User> user_;
  int nice_;
  std::vector<pid_t> running_;
  std::int64_t successes_ = 0;
};

}  // namespace

Result<ExecHook> ExecHook::prepare(Options options, std::optional<User> user) {
  PrivilegedTask launcher =
      TRY(PrivilegedTask::prepare("runs --exec", Launcher(options.command, std::move(user))));
  return ExecHook(std::move(launcher), std::move(options));
}

void ExecHook::ask_launcher(std::string_view variables) {
  const Result<Worker::Answer> answer = launcher_.run(variables);
  const auto [running, succeeded] = split_once(answer ? std::string_view(answer->bytes) : "", ' ');
  counts_.running = parse_number<std::int64_t>(running).value_or(0);
  counts_.succeeded = parse_number<std::int64_t>(succeeded).value_or(counts_.succeeded);
}

void ExecHook::offer(Moment moment, const std::function<Variables()>& variables) {
  const Nanos now = monotonic_now();
  Nanos& next_allowed = next_allowed_.at(static_cast<std::size_t>(moment));
  if (now < next_allowed || !has_room()) return skip(1);
  next_allowed = now + options_.pause;
  run(variables());
}

void ExecHook::run(const Variables& variables) {
  ++counts_.runs;
  std::string request = fmt::format("SKIPPED={}", std::exchange(skipped_since_run_, 0)) + '\0';
  for (const std::string& variable : variables) request.append(variable) += '\0';
  ask_launcher(request);
}

void ExecHook::skip(std::int64_t events) {
  counts_.skipped += events;
  skipped_since_run_ += events;
}

bool ExecHook::reap() {
  if (counts_.running > 0) ask_launcher({});
  return counts_.running == 0;
}

}  // namespace schedwhy
