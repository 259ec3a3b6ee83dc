// What ps and top print without a screen.
#pragma once

#include "cli/reading.hpp"
#include "process/monitor.hpp"
#include "render/output.hpp"

namespace schedwhy::cli {

// A line for each name of a column: the name, its heading and its meaning.
void write_column_list(Output& out);

// One refresh of top. JSON is an object on one line; CSV has its headings only in the first.
void write_refresh(Output& out, process::Monitor& monitor, Format format, std::size_t width, bool is_first);

}  // namespace schedwhy::cli
