#pragma once

#include <functional>

#include "store/input_file.hpp"
#include "store/reader.hpp"

namespace schedwhy::imports {

// Called often, with how much of the work is done, from 0 to 1, where that is known.
using OnProgress = std::function<void(std::optional<double>)>;

// Opens one of our traces, or converts another tool's file into a temporary one. The format is recognised by
// the file's content.
Result<store::TraceFile> open_any_trace(const std::string& path, const OnProgress& on_progress);

}  // namespace schedwhy::imports
