#pragma once

#include <string>

#include "base/kernel_version.hpp"

namespace schedwhy {

struct RunningKernel {
  std::string host;
  std::string release;
  std::string architecture;

  // Use the version only for the few features that cannot be probed.
  KernelVersion version() const { return version_of_release(release); }
};

RunningKernel running_kernel();

}  // namespace schedwhy
