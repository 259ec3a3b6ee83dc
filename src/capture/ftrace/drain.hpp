#pragma once

#include "decode/ftrace_ring.hpp"

namespace schedwhy {

// Moves everything that a core wrote before `kernel_time` from its trace_pipe_raw to its ring. Returns the
// number of bytes.
Result<std::size_t> drain_pipe(int pipe, const FtraceFormat& format, Nanos kernel_time, FtraceRing& ring);

}  // namespace schedwhy
