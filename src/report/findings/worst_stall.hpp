#pragma once

#include "query/findings/worst_stall.hpp"
#include "report/findings/wording.hpp"

namespace schedwhy {

// The gist of the stall's explanation.
FindingWording wording_of(const TraceOutline& trace, const WorstStall& found);

}  // namespace schedwhy
