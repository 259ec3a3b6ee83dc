#include "capture/probes/probes.hpp"

#include "capture/probes/syscall.hpp"

namespace schedwhy {

Result<> Probes::open_syscalls_for(std::uint32_t pid, bool from_exec) {
  for (ProbeEvent event : syscalls_) {
    event.attr.enable_on_exec = from_exec ? 1 : 0;
    if (const auto opened = events_.open_for_process(event, pid); !opened)
      return explain_syscall_refusal(requests_[origins_[event.probe].request].name, opened.error());
  }
  return Ok{};
}

Result<> Probes::follow(std::uint32_t pid) {
  TRY(open_syscalls_for(pid, true));
  return breakpoints_.size() != 0 ? breakpoints_.watch_from_exec(pid) : Ok{};
}

}  // namespace schedwhy
