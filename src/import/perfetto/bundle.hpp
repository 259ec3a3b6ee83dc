#pragma once

#include "import/binary/protobuf.hpp"
#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Reads an FtraceEventBundle, which holds one core's events from one read of its buffer. It throws
// protozero's exceptions on damaged input.
void read_bundle(protozero::pbf_reader bundle, ForeignTrace& trace);

}  // namespace schedwhy::imports
