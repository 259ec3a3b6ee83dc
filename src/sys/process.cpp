#include "sys/process.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "base/option_words.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

bool exists(std::uint32_t id) { return kill(static_cast<pid_t>(id), 0) == 0 || errno == EPERM; }

Descriptor open_handle(std::uint32_t pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

}  // namespace

Result<WatchedProcess> WatchedProcess::find(std::uint32_t id) {
  const std::string number = std::to_string(id);
  if (static_cast<pid_t>(id) <= 0 || !exists(id)) {
    return Error{"There is no process with pid " + number + ": look it up with ps or pgrep.", ESRCH};
  }
  WatchedProcess process;
  process.pid_ = id;
  process.handle_ = open_handle(id);
  if (!process.handle_) {
    const std::string status = read_small_file("/proc/" + number + "/status").value_or("");
    process.pid_ = parse_number<std::uint32_t>(find_line(status, "Tgid:").value_or("")).value_or(id);
    process.handle_ = open_handle(process.pid_);
  }
  if (process.has_exited()) {
    return Error{fmt::format("Process {} has already exited{}", number, option_words().after_exited_process),
                 ESRCH};
  }
  return process;
}

bool WatchedProcess::has_exited() const {
  if (!handle_) return !exists(pid_);
  pollfd exited{handle_.get(), POLLIN, 0};
  return poll(&exited, 1, 0) > 0;
}

std::optional<std::uint32_t> living_thread_of(std::uint32_t pid) {
  const std::string threads = "/proc/" + std::to_string(pid) + "/task/";
  const auto lives = [&threads](std::uint32_t tid) {
    const auto stat = parse_proc_stat(read_small_file(threads + std::to_string(tid) + "/stat").value_or(""));
    return stat && !stat->exiting;
  };
  if (lives(pid)) return pid;
  for (const std::uint32_t tid : list_ids(threads)) {
    if (lives(tid)) return tid;
  }
  return std::nullopt;
}

std::string proc_folder_of(std::uint32_t pid) {
  return "/proc/" + std::to_string(living_thread_of(pid).value_or(pid));
}

std::optional<Nanos> process_running_time(std::uint32_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(static_cast<pid_t>(pid), &clock) != 0 || clock_gettime(clock, &time) != 0)
    return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace schedwhy
