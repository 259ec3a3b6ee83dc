#pragma once

#include "query/index.hpp"
#include "sys/output_file.hpp"

// What `record` and `export` do with a trace that they have written.

namespace schedwhy::cli {

// It reads through the descriptor, since the name may belong to another file by now.
Result<store::TraceFile> reopen_trace(const OutputFile& file);

// Call it last, for a file that is published. It works at the lowest priority. The trace is whole already, so
// a failure is only a warning, and Ctrl-C ends the process with `status`. `writer` is that of the file's
// rules.
void complete_index(IndexCompletion& completion, const OutputFile& file, std::string_view writer, bool quiet,
                    int status);

}  // namespace schedwhy::cli
