#pragma once

#include "query/listings/core_map.hpp"
#include "render/output_format.hpp"
#include "render/terminal.hpp"

namespace schedwhy {

// How many cells fit on a line, beside the name of the core.
std::size_t map_cells_per_line(const Terminal& terminal);

// A line for each core and a character for each cell, under a ruler and above a legend.
void write_core_map(Output& out, const Terminal& terminal, const TraceOutline& trace, const CoreMap& map);

// Every slice exactly, in JSON or CSV.
Result<> write_core_slices(Output& out, OutputFormat format, const store::TraceFile& file,
                           const Selection& selection);

}  // namespace schedwhy
