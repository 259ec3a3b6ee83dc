#include "record/privileged/load_stops.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "capture/probes/probes.hpp"

namespace schedwhy {
namespace {

constexpr int kSyscallStop = SIGTRAP | 0x80;

bool ptrace_request(__ptrace_request what, pid_t pid, long data = 0) {
  return ptrace(what, pid, nullptr, data) == 0;
}

__ptrace_syscall_info where_is(pid_t pid) {
  __ptrace_syscall_info info{};
  ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info);
  return info;
}

bool maps_address(const FileMapping& mapping, std::uint64_t address) {
  return address >= mapping.start && address < mapping.end;
}

}  // namespace

LoadStops::LoadStops(pid_t command, bool is_our_child, Breakpoints& breakpoints, MessageSink tell)
    : child_(is_our_child ? command : 0),
      breakpoints_(breakpoints),
      tell_(std::move(tell)),
      deadline_(monotonic_now() + kLongestHold) {
  held_.try_emplace(command);
}

std::unique_ptr<LoadStops> LoadStops::attach(pid_t command, bool is_our_child, const CaptureOptions& capture,
                                             const MessageSink& tell) {
  if (!capture.probes || capture.probes->breakpoints().size() == 0) return nullptr;
  constexpr long kStops =
      PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACESYSGOOD;
  if (ptrace_request(PTRACE_SEIZE, command, kStops))
    return std::unique_ptr<LoadStops>(
        new LoadStops(command, is_our_child, capture.probes->breakpoints(), tell));
  tell(system_error("Cannot hold the command with ptrace until its breakpoints are set").message +
       " Its first calls may leave no mark. Use sudo, or see kernel.yama.ptrace_scope.");
  return nullptr;
}

LoadStops::~LoadStops() {
  let_go();
  // Only a process that has stopped can be let go. One that does not stop in time is freed by our exit.
  const Nanos deadline = monotonic_now() + kSecond;
  for (serve(); !held_.empty() && monotonic_now() < deadline; serve()) usleep(200);
}

void LoadStops::let_go() {
  if (std::exchange(letting_go_, true)) return;
  for (auto held = held_.begin(); held != held_.end();) {
    // After an exec by another thread, we no longer trace the process.
    held = ptrace_request(PTRACE_INTERRUPT, held->first) ? std::next(held) : held_.erase(held);
  }
}

void LoadStops::serve() {
  // A new child is listed only as its parent is served, and its own SIGCHLD may have come before.
  for (std::size_t known = 0; known != held_.size();) {
    known = held_.size();
    for (auto held = held_.begin(); held != held_.end();) {
      const bool ours = serve(held->first, held->second);
      held = ours ? std::next(held) : held_.erase(held);
      known -= ours ? 0 : 1;
    }
  }
  if (breakpoints_.all_found() || monotonic_now() >= deadline_) let_go();
}

bool LoadStops::serve(pid_t pid, Loader& loader) {
  siginfo_t info{};
  if (waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
  if (info.si_pid == 0) return true;
  if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) return resume(pid, info.si_status, loader);
  // A traced process's parent learns of its exit only after we have collected it. Our own child is left for
  // the session to reap.
  if (pid != child_) waitid(P_PID, pid, &info, WEXITED | WNOHANG | __WALL);
  return false;
}

bool LoadStops::resume(pid_t pid, int stop, Loader& loader) {
  const int event = stop >> 8;
  const int signal = stop & 0xff;
  if (event == PTRACE_EVENT_EXEC) see_exec(pid, loader);
  if (signal == kSyscallStop) see_syscall(pid, loader);
  if (unsigned long child = 0; (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) &&
                               ptrace(PTRACE_GETEVENTMSG, pid, nullptr, &child) == 0)
    held_.try_emplace(static_cast<pid_t>(child));

  const int deliver = event == 0 && signal != kSyscallStop ? signal : 0;
  // One that was killed meanwhile cannot be let go, and its exit is still to come.
  if (letting_go_ || breakpoints_.all_found()) return !ptrace_request(PTRACE_DETACH, pid, deliver);
  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    ptrace_request(PTRACE_LISTEN, pid);  // job control has stopped it
  } else {
    ptrace_request(loader ? PTRACE_SYSCALL : PTRACE_CONT, pid, deliver);
  }
  return true;
}

void LoadStops::see_exec(pid_t pid, Loader& loader) {
  breakpoints_.look_at_held(pid, true);
  loader.reset();
  const std::string link = fmt::format("/proc/{}/exe", pid);
  struct stat status{};
  if (geteuid() != 0 && (stat(link.c_str(), &status) != 0 || (status.st_mode & (S_ISUID | S_ISGID)) != 0)) {
    tell_(fmt::format(
        "Process {} has run a setuid or unreadable program while we held it to set breakpoints, and "
        "so got no more rights from it: use sudo.",
        pid));
  }
  // A static program starts in its own code.
  const std::string program = real_path(link);
  const std::uint64_t entry = where_is(pid).instruction_pointer;
  for (FileMapping& mapping : file_mappings_of(pid)) {
    if (maps_address(mapping, entry) && mapping.path != program) loader = std::move(mapping);
  }
}

void LoadStops::see_syscall(pid_t pid, Loader& loader) {
  const __ptrace_syscall_info info = where_is(pid);
  if (!loader || !maps_address(*loader, info.instruction_pointer)) {
    loader.reset();
  } else if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
    breakpoints_.look_at_held(pid, false);
  }
}

}  // namespace schedwhy
