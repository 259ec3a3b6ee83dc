// What top prints without a screen.
#pragma once

#include "process/monitor.hpp"
#include "render/output.hpp"
#include "render/output_format.hpp"

namespace schedwhy::process {

// One refresh of top. JSON is an object on one line; CSV has its headings only in the first.
void write_refresh(Output& out, Monitor& monitor, OutputFormat format, std::size_t width, bool is_first);

}  // namespace schedwhy::process
