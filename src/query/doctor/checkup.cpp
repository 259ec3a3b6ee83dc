#include "query/doctor/checkup.hpp"

#include <algorithm>

namespace schedwhy {
namespace {

// Above this value of perf_event_paranoid, users may not even profile their own processes.
constexpr int kUsualParanoia = 2;

// A seccomp filter, a pid namespace and root without capabilities are taken as signs of a container.
std::vector<Unlock> unlock_bpf(const Checkup& machine) {
  if (!machine.btf || machine.lockdown == "confidentiality") return {};
  if (machine.seccomp || (machine.uid == 0 && !machine.may_use_bpf)) return {Unlock::give_container_bpf};
  if (machine.may_use_bpf) return {};
  return {Unlock::run_with_sudo, Unlock::give_file_bpf_capabilities};
}

std::vector<Unlock> unlock_ftrace(const Checkup& machine) {
  if (machine.lockdown == "confidentiality") return {};
  if (machine.pid_namespace || machine.seccomp) return {Unlock::give_container_host_access};
  if (machine.uid != 0) return {Unlock::run_with_sudo};
  return {};
}

std::vector<Unlock> unlock_perf(const Checkup& machine, const Error& refusal) {
  std::vector<Unlock> unlocks;
  if (machine.seccomp && refusal.code == EPERM) unlocks.push_back(Unlock::give_container_perfmon);
  if (machine.paranoia > kUsualParanoia) unlocks.push_back(Unlock::lower_perf_paranoia);
  return unlocks;
}

}  // namespace

const SourceCheck* Checkup::best() const {
  const auto works = std::ranges::find_if(sources, [](const SourceCheck& check) { return !check.refusal; });
  return works == sources.end() ? nullptr : &*works;
}

std::vector<Unlock> Checkup::unlocks_for(const SourceCheck& source) const {
  if (!source.refusal) return {};
  if (source.name == "bpf") return unlock_bpf(*this);
  if (source.name == "ftrace") return unlock_ftrace(*this);
  if (source.name == "perf") return unlock_perf(*this, *source.refusal);
  return {Unlock::mount_proc};
}

}  // namespace schedwhy
