#pragma once

#include "capture/companion.hpp"

namespace schedwhy {

// What the targets write to ftrace's top-level trace_marker, which the kernel copies to an instance of ours
// since Linux 6.16. On if CaptureOptions::trace_marker asks, and under the ftrace source where it can work.
Result<std::unique_ptr<Companion>> open_trace_marker(EventStream& stream, const CaptureOptions& options);

}  // namespace schedwhy
