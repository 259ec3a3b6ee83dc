#pragma once

#include <sys/auxv.h>

namespace schedwhy::imports {

// The static binary has no dynamic loader. Loading one of the system's libraries or iconv modules could crash
// it.
inline bool can_load_system_libraries() { return getauxval(AT_BASE) != 0; }

}  // namespace schedwhy::imports
