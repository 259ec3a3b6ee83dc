#pragma once

#include "query/lanes.hpp"
#include "render/output.hpp"

namespace schedwhy {

// One JSON document, packed into arrays of numbers to keep it small. page/cells.ts unpacks it. Times count
// from the trace's start.
void write_lanes_json(Output& out, const TraceOutline& trace, const LaneContents& contents);

}  // namespace schedwhy
