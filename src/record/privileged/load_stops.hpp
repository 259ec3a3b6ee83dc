#pragma once

#include <map>
#include <optional>

#include "record/session/session_options.hpp"
#include "sys/memory_maps.hpp"

namespace schedwhy {

class Breakpoints;

// A breakpoint needs an address, which a program has only once it is loaded. So this holds the command, by
// ptrace, at its exec and after each system call of the loader, until the breakpoints are set. It follows a
// wrapper to the programs that it starts, and lets go of all as soon as every site is found, or after
// kLongestHold.
class LoadStops {
 public:
  // A site that is not loaded by then may never be, and ptrace slows the command down.
  static constexpr Nanos kLongestHold = 3 * kSecond;

  // Call it before `command` calls exec. Returns null if the probes need no breakpoint. If ptrace is
  // forbidden, it tells the user and returns null.
  static std::unique_ptr<LoadStops> attach(pid_t command, bool is_our_child, const CaptureOptions& capture,
                                           const MessageSink& tell);
  LoadStops(const LoadStops&) = delete;
  ~LoadStops();

  // Deals with every process that has stopped. A stop sends us SIGCHLD.
  void serve();

 private:
  // The code of the loader, for as long as that runs.
  using Loader = std::optional<FileMapping>;

  LoadStops(pid_t command, bool is_our_child, Breakpoints& breakpoints, MessageSink tell);

  // Both return whether we still trace the process.
  bool serve(pid_t pid, Loader& loader);
  bool resume(pid_t pid, int stop, Loader& loader);
  void see_exec(pid_t pid, Loader& loader);
  void see_syscall(pid_t pid, Loader& loader);
  void let_go();

  pid_t child_;  // 0 for none
  Breakpoints& breakpoints_;
  MessageSink tell_;
  std::map<pid_t, Loader> held_;
  Nanos deadline_;
  bool letting_go_ = false;
};

}  // namespace schedwhy
