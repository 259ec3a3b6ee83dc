#pragma once

#include "capture/auxiliary_source.hpp"

namespace schedwhy {

// Turns what the targets write to ftrace's top-level trace_marker into marks. From Linux 6.16, the kernel can
// copy that text to an instance of ours. This is off by default, because setting an instance's clock has to
// wait for every core.
Result<std::unique_ptr<AuxiliarySource>> open_trace_marker(EventStream& stream,
                                                           const CaptureOptions& options);

}  // namespace schedwhy
