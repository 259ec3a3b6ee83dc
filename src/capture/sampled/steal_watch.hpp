#pragma once

#include "capture/companion.hpp"

namespace schedwhy {

// Samples the time that a hypervisor took from each core.
Result<std::unique_ptr<Companion>> open_steal_watch(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
