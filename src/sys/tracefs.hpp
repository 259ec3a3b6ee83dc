#pragma once

#include "base/descriptor.hpp"

namespace schedwhy {

// Opens the top folder of tracefs. If tracefs is not mounted, this makes a mount that is in no process's
// namespace, and that disappears with the last descriptor into it.
Result<Descriptor> open_tracefs();

}  // namespace schedwhy
