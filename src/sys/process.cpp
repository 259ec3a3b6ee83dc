#include "sys/process.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"
#include "sys/files.hpp"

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
    return Error{"Process " + number + " has already exited: to catch a short one, use record -- COMMAND.",
                 ESRCH};
  }
  return process;
}

bool WatchedProcess::has_exited() const {
  if (!handle_) return !exists(pid_);
  pollfd exited{handle_.get(), POLLIN, 0};
  return poll(&exited, 1, 0) > 0;
}

}  // namespace schedwhy
