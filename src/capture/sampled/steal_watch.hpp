#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Samples the time that a hypervisor took from each core.
Result<std::unique_ptr<AuxiliarySource>> open_steal_watch(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
