#pragma once

#include "query/flame.hpp"
#include "render/output.hpp"

namespace schedwhy {

// Each writes one JSON document for the viewer's page.
void write_flame_json(Output& out, const FlameStacks& flame);
// Times count from `origin`.
void write_timed_stacks_json(Output& out, Nanos origin, const TimedStacks& timed);

}  // namespace schedwhy
