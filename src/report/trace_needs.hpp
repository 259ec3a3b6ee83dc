#pragma once

#include <string>

#include "query/trace_needs.hpp"

namespace schedwhy {

// What the trace at `path` lacks, what it can still answer, and how to record one that has more.
std::string describe_trace_lack(const TraceInfo& info, TraceLack lack, const std::string& path);
// Whether that description names the file. The others say "this trace".
bool is_described_with_path(TraceLack lack);

}  // namespace schedwhy
