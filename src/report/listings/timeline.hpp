#pragma once

#include "query/listings/timeline.hpp"
#include "render/output.hpp"
#include "render/output_format.hpp"

namespace schedwhy {

// A row for each run of the selected threads, or with `all_states` for each interval. Text has the markers
// between the rows, JSON has them in an array of their own, and CSV has none.
Result<> write_timeline(Output& out, OutputFormat format, const store::TraceFile& file,
                        const Selection& selection, bool all_states);

}  // namespace schedwhy
