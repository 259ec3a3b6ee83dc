#pragma once

#include <map>
#include <optional>

#include "capture/source.hpp"
#include "sys/memory_maps.hpp"

namespace schedwhy {
class Breakpoints;
}

namespace schedwhy::cli {

// A breakpoint needs an address, which a program has only once it is loaded. So this holds the command, by
// ptrace, at its exec and after each system call of the loader, until the breakpoints are set. It follows a
// wrapper to the programs that it starts, and lets go of all as soon as every site is found, or after
// kPatience.
class LoadStops {
 public:
  static constexpr Nanos kPatience = 3 * kSecond;

  // `command` has not called exec yet. Null where the probes need no breakpoint, and,
  // with a warning, where ptrace is forbidden.
  static std::unique_ptr<LoadStops> attach(pid_t command, bool is_our_child, const CaptureOptions& capture);
  LoadStops(const LoadStops&) = delete;
  ~LoadStops();

  // Deals with every process that has stopped. A stop sends us SIGCHLD.
  void serve();

 private:
  // The code of the loader, for as long as that runs.
  using Loader = std::optional<FileMapping>;

  LoadStops(pid_t command, bool is_our_child, Breakpoints& breakpoints);

  // Both return whether the process is still ours.
  bool serve(pid_t pid, Loader& loader);
  bool resume(pid_t pid, int stop, Loader& loader);
  void see_exec(pid_t pid, Loader& loader);
  void see_syscall(pid_t pid, Loader& loader);
  void let_go();

  pid_t child_;  // 0 for none
  Breakpoints& breakpoints_;
  std::map<pid_t, Loader> held_;
  Nanos deadline_;
  bool letting_go_ = false;
};

}  // namespace schedwhy::cli
