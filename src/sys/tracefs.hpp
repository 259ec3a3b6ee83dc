#pragma once

#include "base/descriptor.hpp"

namespace schedwhy {

// The top folder of tracefs. Where none is mounted, that of a mount which is in no process's namespace,
// and ends with the last descriptor into it.
Result<Descriptor> open_tracefs();

}  // namespace schedwhy
