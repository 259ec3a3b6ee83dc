#pragma once

#include "import/binary/protobuf.hpp"
#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Takes an FtraceEventBundle: one core's events from one read of its buffer. Throws what protozero does.
void read_bundle(protozero::pbf_reader bundle, ForeignTrace& trace);

}  // namespace schedwhy::imports
