#pragma once

#include "query/findings.hpp"
#include "query/pictures/longest_legs.hpp"

namespace schedwhy {

// The finding about a command's critical path, or null if there is none.
const Bottleneck* command_bottleneck(std::span<const Finding> findings);

// The threads that this finding's path leads through, in the order of time.
Result<LongestLegs> find_path_legs(const store::TraceFile& file, const Bottleneck& found,
                                   std::size_t most_legs);

}  // namespace schedwhy
