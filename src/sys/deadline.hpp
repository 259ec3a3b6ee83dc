#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace schedwhy {

// Returns how long a SCHED_DEADLINE thread may run in each period, or nullopt if the thread has another
// policy or has ended.
std::optional<Nanos> deadline_runtime(std::uint32_t tid);

}  // namespace schedwhy
