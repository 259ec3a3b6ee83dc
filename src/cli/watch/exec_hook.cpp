#include "cli/watch/exec_hook.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/live/background.hpp"
#include "cli/live/child.hpp"
#include "cli/watch/notice_text.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {
namespace {

// Empty for what is not known or does not apply.
void export_fact(std::string_view key, const Value& value) {
  std::string name = "SCHEDWHY_";
  for (const char letter : key) name += static_cast<char>(std::toupper(letter));
  const auto* text = std::get_if<std::string>(&value);
  const std::string json = to_json(value);
  setenv(name.c_str(), (text != nullptr ? printable(*text) : json == "null" ? "" : json).c_str(), 1);
}

}  // namespace

ExecHook::ExecHook(std::string command, Nanos pause, std::optional<User> user)
    : command_(std::move(command)),
      pause_(pause),
      user_(std::move(user)),
      nice_(getpriority(PRIO_PROCESS, 0)) {}

void ExecHook::offer(const Notice& notice) {
  const Nanos now = monotonic_now();
  if (now >= next_allowed_) reap();
  if (now < next_allowed_ || running_.size() >= kMostAtOnce) {
    ++skipped_;
    ++skipped_since_run_;
    return;
  }
  next_allowed_ = now + pause_;
  ++runs_;
  const pid_t pid = fork();
  if (pid == 0) become_command(notice);
  if (pid < 0) ++failures_;
  if (pid > 0) running_.push_back(pid);
  skipped_since_run_ = 0;
}

void ExecHook::become_command(const Notice& notice) const {
  step_down_to(nice_);
  for (const Fact& fact : facts_of(notice)) export_fact(fact.key, fact.value);
  export_fact("skipped", Count{skipped_since_run_});
  // Our stdin is the watched command's.
  if (prepare_for_exec(user_, {.in = open("/dev/null", O_RDONLY | O_CLOEXEC)}))
    execl("/bin/sh", "sh", "-c", command_.c_str(), nullptr);
  _exit(127);
}

bool ExecHook::reap() {
  std::erase_if(running_, [this](pid_t pid) {
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) == 0) return false;
    failures_ += status != 0 ? 1 : 0;
    return true;
  });
  return running_.empty();
}

std::vector<std::string> ExecHook::warnings() const {
  std::vector<std::string> warnings;
  if (failures_ > 0)
    warnings.push_back(fmt::format("--exec failed in {} of {}.", failures_, format_quantity(runs_, "run")));
  if (skipped_ > 0) {
    warnings.push_back(fmt::format(
        "--exec skipped {}: it runs once in {}, and {} at a time at most. --exec-every changes the rate.",
        format_quantity(skipped_, "event"), format_duration(pause_), kMostAtOnce));
  }
  if (!running_.empty()) {
    warnings.push_back(fmt::format("--exec leaves {} running.",
                                   format_quantity(static_cast<std::int64_t>(running_.size()), "command")));
  }
  return warnings;
}

}  // namespace schedwhy::cli
