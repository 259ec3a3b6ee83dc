#pragma once

#include "cli/reading.hpp"
#include "query/summary.hpp"

namespace schedwhy::cli {

// `rows` limits the processes in text, and the threads of each; 0 for all.
void write_cores_report(Output& out, Format format, const Reading& reading, const Summary& summary,
                        std::size_t rows);

}  // namespace schedwhy::cli
