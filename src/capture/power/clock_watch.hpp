#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Records each core's frequency, and its returns from deep idle states, as far as the kernel tells.
Result<std::unique_ptr<AuxiliarySource>> open_clock_watch(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
