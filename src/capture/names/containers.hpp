#pragma once

#include <string>

#include "decode/reports.hpp"
#include "event/group_names.hpp"

namespace schedwhy {

// The names of the container and its pod, from the runtime's files below `root`. The container's is its short
// id if no file gives one. Those files hold secrets, so a child process without privileges reads them.
ProcessNames look_up_container(const std::string& id, const std::string& root = "");

}  // namespace schedwhy
