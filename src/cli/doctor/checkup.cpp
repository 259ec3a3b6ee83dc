#include "cli/doctor/checkup.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "render/escape.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"
#include "sys/privileges.hpp"
#include "sys/proc_thread.hpp"
#include "sys/running_kernel.hpp"

namespace schedwhy::cli {
namespace {

template <class Resource>
std::optional<std::int64_t> limit_of(Resource resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return static_cast<std::int64_t>(limit.rlim_cur);
}

std::string own_path() {
  std::error_code failed;
  const std::string path = std::filesystem::read_symlink("/proc/self/exe", failed);
  return failed ? "schedwhy" : shell_quote(path);
}

Unlock by_sudo() {
  return {"sudo " + own_path() + " record -- COMMAND",
          "that one run is root; the command itself still runs as you"};
}

std::vector<Unlock> unlock_bpf(const Checkup& machine) {
  if (!machine.btf || machine.lockdown == "confidentiality") return {};
  if (machine.seccomp || (machine.uid == 0 && !may_trace_with_bpf())) {
    return {{"docker run --cap-add BPF --cap-add PERFMON ...",
             "root in the container can trace the whole host and read kernel memory"}};
  }
  if (may_trace_with_bpf()) return {};
  return {by_sudo(),
          {"sudo setcap cap_bpf,cap_perfmon+ep " + own_path(),
           "everyone who can run that file sees the names, paths and timing of all processes"}};
}

std::vector<Unlock> unlock_ftrace(const Checkup& machine) {
  if (machine.pid_namespace || machine.seccomp) {
    return {{"docker run --pid host --cap-add SYS_ADMIN --security-opt apparmor=unconfined ...",
             "the container is as good as root on the host"}};
  }
  return machine.uid != 0 ? std::vector{by_sudo()} : std::vector<Unlock>();
}

std::vector<Unlock> unlock_perf(const Checkup& machine, const Error& refusal) {
  std::vector<Unlock> unlocks;
  if (machine.seccomp && refusal.code == EPERM) {
    unlocks.push_back({"docker run --cap-add PERFMON ...",
                       "the container can use perf events, and its root can profile the whole host"});
  }
  if (machine.paranoia > 2) {
    unlocks.push_back(
        {"sudo sysctl kernel.perf_event_paranoid=2",
         "until the next boot, every user can profile their own processes, as on most distributions"});
  }
  return unlocks;
}

std::vector<Unlock> unlocks_for(const Checkup& machine, std::string_view source, const Error& refusal) {
  if (source == "bpf") return unlock_bpf(machine);
  if (source == "ftrace") return unlock_ftrace(machine);
  if (source == "perf") return unlock_perf(machine, refusal);
  return {{"sudo mount -t proc proc /proc",
           "every user sees the processes of this pid namespace, as on a normal system"}};
}

}  // namespace

Checkup Checkup::take() {
  Checkup machine;
  const RunningKernel kernel = running_kernel();
  machine.kernel = kernel.release;
  machine.architecture = kernel.architecture;
  machine.page_size = sysconf(_SC_PAGESIZE);
  machine.online = online_cpus();
  machine.btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
  machine.paranoia =
      parse_number<int>(trim(read_small_file("/proc/sys/kernel/perf_event_paranoid").value_or("")));
  const std::string modes = read_small_file("/sys/kernel/security/lockdown").value_or("");
  machine.lockdown = split_once(split_once(modes, '[').second, ']').first;

  machine.uid = geteuid();
  for (const auto& [number, name] :
       {std::pair(CAP_SYS_ADMIN, "CAP_SYS_ADMIN"), {CAP_BPF, "CAP_BPF"}, {CAP_PERFMON, "CAP_PERFMON"}}) {
    if (has_capability(number)) machine.capabilities.emplace_back(name);
  }
  machine.pid_namespace = !in_initial_pid_namespace();
  machine.seccomp = prctl(PR_GET_SECCOMP) > 0;
  machine.locked_memory_limit = limit_of(RLIMIT_MEMLOCK);
  machine.descriptor_limit = limit_of(RLIMIT_NOFILE);

  CaptureOptions probe;
  probe.follows_command = true;
  for (const SourceKind& kind : source_kinds()) {
    SourceCheck& check = machine.sources.emplace_back();
    check.kind = &kind;
    if (const auto source = kind.open(probe); !source) {
      check.refusal = source.error();
      check.unlocks = unlocks_for(machine, kind.name, source.error());
    }
  }
  return machine;
}

const SourceKind* Checkup::best() const {
  const auto works = std::ranges::find_if(sources, [](const SourceCheck& check) { return !check.refusal; });
  return works == sources.end() ? nullptr : works->kind;
}

}  // namespace schedwhy::cli
