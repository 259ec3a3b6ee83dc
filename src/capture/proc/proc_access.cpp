#include "capture/proc/proc_access.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/option_words.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

bool exists(std::uint32_t pid, std::uint32_t tid) {
  return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
}

std::optional<ProcStat> read_stat(std::uint32_t pid, std::uint32_t tid) {
  return parse_proc_stat(read_small_file(fmt::format("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

}  // namespace

Result<> check_proc() {
  if (proc_is_ours()) return Ok{};
  if (list_ids("/proc").empty())
    return Error{"/proc is not mounted, so no thread can be found: run mount -t proc proc /proc.", ENOENT};
  return Error{
      "/proc belongs to another pid namespace, so its pids are not ours: mount one for this namespace, as "
      "unshare --mount-proc does.",
      ENOENT};
}

Result<> check_visible(std::uint32_t pid) {
  TRY(check_proc());
  if (const auto leader = read_stat(pid, pid)) {
    // The leader may exit before the other threads.
    return !leader->exiting || list_threads(pid).size() > 1 ? Result<>(Ok{}) : exited_during_attach(pid);
  }
  if (!exists(pid, pid)) return exited_during_attach(pid);
  return Error{fmt::format("/proc hides process {} from this user, as it does when mounted with hidepid: use "
                           "sudo, or run as the process's owner.",
                           pid),
               EACCES};
}

bool proc_hides_others() { return !read_stat(1, 1); }

Error exited_during_attach(std::uint32_t pid) {
  return {fmt::format("Process {} exited before the recording could start{}", pid,
                      option_words().after_exited_process),
          ESRCH};
}

std::vector<std::uint32_t> list_threads(std::uint32_t pid) {
  return list_ids(fmt::format("/proc/{}/task", pid));
}

bool has_ended(std::uint32_t pid, std::uint32_t tid) {
  const std::optional<ProcStat> stat = proc_is_ours() ? read_stat(pid, tid) : std::nullopt;
  return stat ? stat->exiting : !exists(pid, tid);
}

}  // namespace schedwhy
