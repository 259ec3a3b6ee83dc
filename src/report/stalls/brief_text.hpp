#pragma once

#include "query/stalls/stall.hpp"

namespace schedwhy {

// The chief cause in a few words, for a list of stalls: "backup (388) had core 0, 74%". It holds untrusted
// names.
std::string brief_cause_text(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy
