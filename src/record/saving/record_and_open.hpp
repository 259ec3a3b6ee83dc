#pragma once

#include "record/session/session_options.hpp"
#include "store/reader.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {

struct OpenedRecording {
  store::TraceFile file;
  int command_status = 0;  // 0 if there was no command
};

// Records, waits for the command, gives up root, and opens the trace for reading. Without a `path`, the trace
// is in a temporary file.
Result<OpenedRecording> record_and_open(const SessionOptions& options,
                                        const std::optional<std::string>& path = {},
                                        const OutputRules& rules = {});

}  // namespace schedwhy
