#pragma once

#include "query/index.hpp"
#include "sys/output_file.hpp"

// What `record` and `export` do with a trace that they have written.

namespace schedwhy::cli {

// It reads through the descriptor, since the name may belong to another file by now.
Result<store::TraceFile> reopen_trace(const OutputFile& file);

// Works at the lowest priority, which the process keeps. A failure is only a warning, since the trace is
// whole.
void complete_index(IndexCompletion& completion, const OutputFile& file, bool quiet);

}  // namespace schedwhy::cli
