#pragma once

#include "cli/reading.hpp"
#include "query/viewer.hpp"

namespace schedwhy::cli {

// Opens the trace of --compare with the filters of `options`. Returns null without a `path`.
Result<std::shared_ptr<ViewerBaseline>> open_baseline(ReadOptions options, const Argument& path);

}  // namespace schedwhy::cli
