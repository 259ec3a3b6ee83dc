// This file is separate from probes.cpp so that the library does not link the symbol search, which forks.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/probes/breakpoint_check.hpp"
#include "capture/probes/probes.hpp"
#include "capture/probes/syscall.hpp"
#include "capture/probes/uprobe.hpp"
#include "capture/proc/proc_access.hpp"
#include "capture/proc/target_processes.hpp"

namespace schedwhy {
namespace {

bool is_setuid(const ElfFile& file) {
  struct stat status{};
  return fstat(file.fd(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

Error cannot_probe(const std::string& name, const Error& uprobes, const Error& breakpoints) {
  const char* advice = "Have the program write markers, or use --mark-syscall.";
  if (breakpoints.code == ENOSPC)
    advice = "Mark fewer functions, or give the argument list of an overloaded one.";
  return {fmt::format("Cannot mark {}: {}, and {}. {}", name, uprobes.message, breakpoints.message,
                      uprobes.code == EACCES ? "Use sudo." : advice),
          breakpoints.code};
}

}  // namespace

Probes::Probes(ProbeEvents events, const CaptureOptions& options)
    : events_(std::move(events)), targets_are_processes_(options.has_targets() && options.cgroups.empty()) {}

Result<std::shared_ptr<Probes>> Probes::prepare(std::vector<ProbeRequest> requests,
                                                const CaptureOptions& options,
                                                const std::vector<std::string>& command) {
  TRY(check_proc());
  const Programs programs(options.pids, find_descendants(options), command);
  std::vector<ProbeSite> sites;
  std::vector<ProbeEvent> syscalls;
  std::vector<std::string> notices;
  for (std::uint32_t probe = 0; probe < requests.size(); ++probe) {
    if (requests[probe].origin == MarkOrigin::syscall) {
      syscalls.push_back(TRY(syscall_event(requests[probe].name, probe, programs)));
      continue;
    }
    const FoundSites found = TRY(find_sites(requests[probe], programs));
    for (const ProbeSite& site : found.sites) sites.emplace_back(site).request = probe;
    notices.insert(notices.end(), found.notices.begin(), found.notices.end());
  }

  std::shared_ptr<Probes> probes(new Probes(TRY(ProbeEvents::create(options.buffer_bytes)), options));
  probes->notices_ = std::move(notices);
  probes->requests_ = std::move(requests);
  for (const ProbeEvent& event : syscalls) TRY(probes->add_syscall(event));
  TRY(probes->add_sites(sites, options.recorder_pids()));
  if (options.has_targets() && std::ranges::any_of(probes->origins_, &HitOrigin::sees_everyone)) {
    if (const auto opened = probes->events_.open_for_all(ProbeEvent::watcher()); !opened)
      return system_error("Cannot follow the targets' children", opened.error().code);
  }
  const Attached attached = TRY(attach_to_targets(options, [&probes](std::uint32_t pid) -> Result<> {
    TRY(probes->open_syscalls_for(pid, false));
    return probes->breakpoints_.size() != 0 ? probes->breakpoints_.watch(pid) : Ok{};
  }));
  if (auto warning = attached.warning("it leaves no marks")) probes->notices_.push_back(*warning);
  return probes;
}

Result<> Probes::add_syscall(ProbeEvent event) {
  const std::string& name = requests_[event.probe].name;
  origins_.push_back({event.probe, !targets_are_processes_});
  event.probe = origins_.size() - 1;
  if (targets_are_processes_) {
    syscalls_.push_back(event);
  } else if (const auto opened = events_.open_for_all(event); !opened) {
    return explain_syscall_refusal(name, opened.error());
  }
  return Ok{};
}

Result<> Probes::add_sites(const std::vector<ProbeSite>& sites, const std::vector<std::uint32_t>& own_pids) {
  std::optional<Error> no_uprobe;
  std::string last_name;
  for (const ProbeSite& site : sites) {
    const auto number = static_cast<std::uint32_t>(origins_.size());
    const Result<> uprobe = open_uprobe(site, number, own_pids, events_);
    origins_.push_back({site.request, static_cast<bool>(uprobe)});
    if (uprobe) continue;
    no_uprobe = uprobe.error();
    last_name = requests_[site.request].name;
    if (geteuid() != 0 && is_setuid(*site.file))
      return cannot_probe(last_name, *no_uprobe,
                          {"only root can set a breakpoint in a setuid program", EACCES});
    breakpoints_.add(site, number, last_name);
  }
  if (!no_uprobe) return Ok{};
  const Result<> usable = targets_are_processes_
                              ? check_breakpoints(breakpoints_.size())
                              : Error{"hardware breakpoints follow only a command or -p", ENOTSUP};
  return usable ? usable : cannot_probe(last_name, *no_uprobe, usable.error());
}

}  // namespace schedwhy
