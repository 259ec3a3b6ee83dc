#pragma once

#include <string>

#include "store/reader.hpp"

namespace schedwhy::store {

// Opens a trace by path, or from stdin for "-". A pipe or a gzip file is first copied to a nameless file.
Result<TraceFile> open_trace(const std::string& path);

// A private file in $TMPDIR that vanishes when it is closed.
Result<Descriptor> create_scratch_file();

}  // namespace schedwhy::store
