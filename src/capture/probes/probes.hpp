#pragma once

#include "capture/companion.hpp"
#include "capture/probes/breakpoints.hpp"
#include "capture/probes/lineage.hpp"

namespace schedwhy {

// Marks for programs that cannot be changed: at functions, USDT probes and system calls.
class Probes {
 public:
  // Looks up every name and opens all that can be opened yet, so that a refusal comes before anything starts.
  // Call it before opening a source, which may lock all the memory that is allowed.
  static Result<std::shared_ptr<Probes>> prepare(std::vector<ProbeRequest> requests,
                                                 const CaptureOptions& options,
                                                 const std::vector<std::string>& command);

  // Not empty where uprobes cannot be had. A new process must then be held until they are set.
  Breakpoints& breakpoints() { return breakpoints_; }

  // As for a Companion.
  void start() { events_.start(); }
  Result<> follow(std::uint32_t pid);
  void poll(Nanos now, EventStream& stream);
  void stop(EventStream& stream);
  std::vector<std::string> take_warnings();

 private:
  struct Probe {
    ProbeRequest request;
    std::uint64_t hits = 0;
  };
  // What a hit's number stands for: one site, or one system call.
  struct Origin {
    std::uint32_t probe = 0;
    bool sees_everyone = false;
  };

  Probes(ProbeEvents events, const CaptureOptions& options);

  Result<> add_syscall(ProbeEvent event);
  Result<> add_sites(const std::vector<ProbeSite>& sites);
  Result<> open_syscalls_for(std::uint32_t pid, bool from_exec);
  void deliver(Nanos before, EventStream& stream);
  void add_hit(const ProbeRecord& hit, EventStream& stream, std::vector<MarkReport>& marks);
  MarkReport count_mark(std::uint32_t probe, Nanos time, std::uint32_t pid, std::uint32_t tid);

  ProbeEvents events_;
  Breakpoints breakpoints_{events_};
  Lineage lineage_;
  std::vector<Probe> probes_;
  std::vector<Origin> origins_;
  std::vector<ProbeEvent> syscalls_;  // to be opened for each target
  std::vector<ProbeRecord> records_;
  std::vector<std::string> warnings_;
  std::uint32_t own_pid_;
  bool has_targets_;
  bool targets_are_processes_;
  bool stopped_ = false;
  Nanos last_poll_ = 0;
  Nanos next_sweep_ = 0;
};

// For CaptureOptions::probes.
Result<std::unique_ptr<Companion>> open_probes(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
