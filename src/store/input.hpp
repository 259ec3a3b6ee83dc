#pragma once

#include "store/input_file.hpp"
#include "store/reader.hpp"
#include "store/scratch_file.hpp"

namespace schedwhy::store {

// Opens a trace of ours by path, or from stdin for "-".
Result<TraceFile> open_trace(const std::string& path);
Result<TraceFile> open_trace(InputFile& input);

}  // namespace schedwhy::store
