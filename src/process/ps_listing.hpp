// What ps prints.
#pragma once

#include "process/ps_request.hpp"
#include "render/output.hpp"

namespace schedwhy::process {

// A line for each name of a column: the name, its heading and its meaning.
void write_column_list(Output& out);

// Scans /proc, and writes the rows that the request chooses. Returns whether there were any.
Result<bool> write_processes(Output& out, const PsRequest& request);

}  // namespace schedwhy::process
