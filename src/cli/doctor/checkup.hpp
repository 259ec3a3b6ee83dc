#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/cpu_set.hpp"
#include "capture/sources.hpp"

namespace schedwhy::cli {

// A command that would make a source work, and what else it would allow.
struct Unlock {
  std::string command;
  std::string permits;
};

struct SourceCheck {
  const SourceKind* kind = nullptr;
  std::optional<Error> refusal;
  std::vector<Unlock> unlocks;  // empty where no command would help
};

// What this machine lets this user record. Finding out changes nothing.
struct Checkup {
  static Checkup take();

  // What `auto` would choose, or null.
  const SourceKind* best() const;

  std::string kernel;
  std::string architecture;
  long page_size = 0;
  CpuSet online;
  bool btf = false;
  std::optional<int> paranoia;
  std::string lockdown;  // empty where the kernel does not say

  uid_t uid = 0;
  std::vector<std::string> capabilities;  // those that matter here
  bool pid_namespace = false;
  bool seccomp = false;
  std::optional<std::int64_t> locked_memory_limit;  // nothing for unlimited
  std::optional<std::int64_t> descriptor_limit;

  std::vector<SourceCheck> sources;
};

}  // namespace schedwhy::cli
