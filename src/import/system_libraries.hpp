#pragma once

#include <sys/auxv.h>

namespace schedwhy::imports {

// The static binary has no loader, and a library or a module of the system's could crash it.
inline bool can_load_system_libraries() { return getauxval(AT_BASE) != 0; }

}  // namespace schedwhy::imports
