#include "record/doctor/checkup.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "base/strings.hpp"
#include "capture/sources.hpp"
#include "capture/stream.hpp"
#include "sampling/sites/core_samplers.hpp"
#include "sys/files.hpp"
#include "sys/lockdown.hpp"
#include "sys/machine.hpp"
#include "sys/privileges.hpp"
#include "sys/proc_thread.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy {
namespace {

template <class Resource>
std::optional<std::int64_t> limit_of(Resource resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return static_cast<std::int64_t>(limit.rlim_cur);
}

std::string own_path() {
  std::error_code failed;
  std::string path = std::filesystem::read_symlink("/proc/self/exe", failed);
  return failed ? "schedwhy" : path;
}

SiteSight site_sight_of(std::string_view name, Source& source) {
  if (source.stream().bpf_sites != nullptr) return SiteSight::every_wait;
  if (name == "proc") return SiteSight::none;
  return sampling::CoreSamplers::are_allowed() ? SiteSight::sampled_switches : SiteSight::long_waits;
}

}  // namespace

Checkup check_machine() {
  Checkup machine;
  const RunningKernel kernel = running_kernel();
  machine.kernel = kernel.release;
  machine.architecture = kernel.architecture;
  machine.page_size = sysconf(_SC_PAGESIZE);
  machine.online = online_cpus();
  machine.btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
  machine.paranoia =
      parse_number<int>(trim(read_small_file("/proc/sys/kernel/perf_event_paranoid").value_or("")));
  machine.lockdown = lockdown_mode();

  machine.uid = geteuid();
  for (const auto& [number, name] :
       {std::pair(CAP_SYS_ADMIN, "CAP_SYS_ADMIN"), {CAP_BPF, "CAP_BPF"}, {CAP_PERFMON, "CAP_PERFMON"}}) {
    if (has_capability(number)) machine.capabilities.emplace_back(name);
  }
  machine.may_use_bpf = may_trace_with_bpf();
  machine.pid_namespace = !in_initial_pid_namespace();
  machine.seccomp = prctl(PR_GET_SECCOMP) > 0;
  machine.locked_memory_limit = limit_of(RLIMIT_MEMLOCK);
  machine.descriptor_limit = limit_of(RLIMIT_NOFILE);
  machine.program = own_path();

  CaptureOptions probe;
  probe.follows_command = probe.sites = true;
  for (const SourceKind& kind : source_kinds()) {
    SourceCheck& check = machine.sources.emplace_back();
    check.name = kind.name;
    check.sees = kind.sees;
    if (const auto source = kind.open(probe)) {
      check.sites = site_sight_of(kind.name, **source);
    } else {
      check.refusal = source.error();
    }
  }
  return machine;
}

}  // namespace schedwhy
