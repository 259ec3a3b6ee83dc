#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Samples whether a Raspberry Pi's firmware slows the cores. It does that without telling the kernel.
Result<std::unique_ptr<AuxiliarySource>> open_firmware_watch(EventStream& stream,
                                                             const CaptureOptions& options);

}  // namespace schedwhy
