#include "cli/watch/exec_hook.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "cli/live/background.hpp"
#include "cli/live/child.hpp"
#include "cli/watch/notice_text.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {
namespace {

// The value is empty for what is not known or does not apply.
std::string line_of(std::string_view key, const Value& value) {
  std::string name;
  for (const char letter : key) name += static_cast<char>(std::toupper(letter));
  const auto* text = std::get_if<std::string>(&value);
  const std::string json = to_json(value);
  return name + "=" + (text != nullptr ? printable(*text) : json == "null" ? "" : json) + '\0';
}

// Starts the command for a request that has facts. Answers how many are running, and how many have succeeded.
class Launcher {
 public:
  Launcher(std::string command, std::optional<User> user)
      : command_(std::move(command)), user_(std::move(user)), nice_(getpriority(PRIO_PROCESS, 0)) {}

  Result<Worker::Answer> operator()(std::string_view facts) {
    std::erase_if(running_, [this](pid_t pid) {
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) == 0) return false;
      successes_ += status == 0 ? 1 : 0;
      return true;
    });
    if (!facts.empty() && std::ssize(running_) < ExecHook::kMostAtOnce) {
      const pid_t pid = fork();
      if (pid == 0) become_command(facts);
      if (pid > 0) running_.push_back(pid);
    }
    return Worker::Answer{fmt::format("{} {}", running_.size(), successes_)};
  }

 private:
  [[noreturn]] void become_command(std::string_view facts) const {
    step_down_to(nice_);
    for (const std::string_view fact : split(facts, '\0')) {
      const auto [name, value] = split_once(fact, '=');
      setenv(("SCHEDWHY_" + std::string(name)).c_str(), std::string(value).c_str(), 1);
    }
    // Our stdin is the watched command's.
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

Result<ExecHook> ExecHook::prepare(std::string command, Nanos pause, std::optional<User> user) {
  return ExecHook(TRY(Errand::prepare("runs --exec", Launcher(std::move(command), std::move(user)))), pause);
}

void ExecHook::ask_launcher(std::string_view facts) {
  const Result<Worker::Answer> answer = launcher_.run(facts);
  const auto [running, successes] = split_once(answer ? std::string_view(answer->bytes) : "", ' ');
  running_ = parse_number<std::int64_t>(running).value_or(0);
  successes_ = parse_number<std::int64_t>(successes).value_or(successes_);
}

void ExecHook::offer(const Notice& notice) {
  const Nanos now = monotonic_now();
  // `after_poll` makes room again.
  if (now < next_allowed_ || running_ >= kMostAtOnce) {
    ++skipped_;
    ++skipped_since_run_;
    return;
  }
  next_allowed_ = now + pause_;
  ++runs_;
  std::string facts = line_of("skipped", Count{std::exchange(skipped_since_run_, 0)});
  for (const Fact& fact : facts_of(notice)) facts += line_of(fact.key, fact.value);
  ask_launcher(facts);
}

bool ExecHook::reap() {
  if (running_ > 0) ask_launcher({});
  return running_ == 0;
}

std::vector<std::string> ExecHook::warnings() const {
  std::vector<std::string> warnings;
  if (const std::int64_t failures = runs_ - running_ - successes_; failures > 0)
    warnings.push_back(fmt::format("--exec failed in {} of {}.", failures, format_quantity(runs_, "run")));
  if (skipped_ > 0) {
    warnings.push_back(fmt::format(
        "--exec skipped {}: it runs once in {}, and {} at a time at most. --exec-every changes the rate.",
        format_quantity(skipped_, "event"), format_duration(pause_), kMostAtOnce));
  }
  if (running_ > 0)
    warnings.push_back(fmt::format("--exec leaves {} running.", format_quantity(running_, "command")));
  return warnings;
}

}  // namespace schedwhy::cli
