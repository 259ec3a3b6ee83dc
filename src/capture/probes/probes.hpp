#pragma once

#include "capture/auxiliary_source.hpp"
#include "capture/probes/breakpoints.hpp"
#include "capture/probes/probe_marks.hpp"

namespace schedwhy {

// The probes for programs that cannot be changed: at functions, USDT probes and system calls.
class Probes {
 public:
  // Looks up every name and opens every event that can be opened already, so that any refusal comes before
  // the recording starts. Call this before opening a source, which may use up the limit on locked memory.
  static Result<std::shared_ptr<Probes>> prepare(std::vector<ProbeRequest> requests,
                                                 const CaptureOptions& options,
                                                 const std::vector<std::string>& command);

  // Takes the pid of our child, which is waiting to call exec.
  Result<> follow(std::uint32_t pid);

  ProbeEvents& events() { return events_; }
  // Breakpoints are used where uprobes are not available. A new process must then be kept stopped until they
  // are set.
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
Result<std::unique_ptr<AuxiliarySource>> open_probes(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
