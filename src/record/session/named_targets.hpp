#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"

// Finds running processes, systemd units and containers by their names. A name that fits nothing is an error
// that suggests others, and one that fits several is an error that lists them.

namespace schedwhy {

// Processes of one name are one match if they descend from one of them, as a server's workers do.
enum class Namesakes : std::uint8_t {
  first_ancestor,  // for a caller that takes its descendants too
  whole_family,
  all,  // even of several families
};

Result<std::vector<std::uint32_t>> find_processes_named(const std::string& name, Namesakes wanted);

// A group is given by its cgroup. If the cpu controller does not tell it from others, its processes stand in.
struct NamedGroup {
  std::string cgroup;
  std::vector<std::uint32_t> pids;
};

Result<NamedGroup> find_unit(const std::string& name);
Result<NamedGroup> find_container(const std::string& name);

}  // namespace schedwhy
