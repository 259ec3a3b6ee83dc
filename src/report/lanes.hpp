#pragma once

#include "query/lanes.hpp"
#include "render/output.hpp"

namespace schedwhy {

// One JSON document, packed into arrays of numbers to keep it small. page/cells.ts unpacks it. Times count
// from `origin`.
void write_lanes_json(Output& out, Nanos origin, const LaneContents& contents);

}  // namespace schedwhy
