#pragma once

#include "capture/companion.hpp"
#include "capture/probes/breakpoints.hpp"
#include "capture/probes/probe_marks.hpp"

namespace schedwhy {

// The probes for programs that cannot be changed: at functions, USDT probes and system calls.
class Probes {
 public:
  // Looks up every name and opens all that can be opened yet, so that a refusal comes before anything starts.
  // Call it before opening a source, which may lock all the memory that is allowed.
  static Result<std::shared_ptr<Probes>> prepare(std::vector<ProbeRequest> requests,
                                                 const CaptureOptions& options,
                                                 const std::vector<std::string>& command);

  // Our child, which is waiting to call exec.
  Result<> follow(std::uint32_t pid);

  ProbeEvents& events() { return events_; }
  // Not empty where uprobes cannot be had. A new process must then be held until they are set.
  Breakpoints& breakpoints() { return breakpoints_; }
  const std::vector<ProbeRequest>& requests() const { return requests_; }
  const std::vector<HitOrigin>& origins() const { return origins_; }
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  Probes(ProbeEvents events, const CaptureOptions& options);

  Result<> add_syscall(ProbeEvent event);
  Result<> add_sites(const std::vector<ProbeSite>& sites, const std::vector<std::uint32_t>& own_pids);
  Result<> open_syscalls_for(std::uint32_t pid, bool from_exec);

  ProbeEvents events_;
  Breakpoints breakpoints_{events_};
  std::vector<ProbeRequest> requests_;
  std::vector<HitOrigin> origins_;
  std::vector<ProbeEvent> syscalls_;  // to be opened for each target
  std::vector<std::string> notices_;
  bool targets_are_processes_;
};

// Runs CaptureOptions::probes.
Result<std::unique_ptr<Companion>> open_probes(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
