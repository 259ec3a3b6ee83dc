#pragma once

#include "base/descriptor.hpp"

namespace schedwhy {

// Mounts one of the kernel's file systems in no process's namespace. The mount disappears with the last
// descriptor into it. On failure, errno says why.
Descriptor mount_detached(const char* type);

}  // namespace schedwhy
