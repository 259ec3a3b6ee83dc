#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace schedwhy {

// How long a SCHED_DEADLINE thread may run in each period. Nothing for another policy, or if it has ended.
std::optional<Nanos> deadline_runtime(std::uint32_t tid);

}  // namespace schedwhy
