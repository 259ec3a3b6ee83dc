#pragma once

#include "cli/command.hpp"

namespace schedwhy::cli {

// The flags that choose threads by their cgroup, or by a name for it.
struct GroupOptions {
  Option unit_option() {
    return {"--unit", "NAME", "The same for a systemd unit, like nginx or nginx.service.", &units};
  }
  Option container_option() {
    return {"--container", "NAME", "The same for a container: its name, POD/NAME, or the start of its id.",
            &containers};
  }
  bool empty() const { return cgroups.empty() && units.empty() && containers.empty(); }

  std::vector<std::string> cgroups;
  std::vector<std::string> units;
  std::vector<std::string> containers;
};

}  // namespace schedwhy::cli
