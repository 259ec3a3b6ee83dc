#pragma once

#include "capture/companion.hpp"

namespace schedwhy {

// What the targets write to ftrace's top-level trace_marker, which the kernel copies to an instance of ours
// since Linux 6.16. That is not the default, because setting an instance's clock waits for every core.
Result<std::unique_ptr<Companion>> open_trace_marker(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
