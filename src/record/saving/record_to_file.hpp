#pragma once

#include "record/session/session_options.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {

// Gives the file its name, and tells the user if it or an earlier file went to another place than the usual
// one.
Result<> publish_file(OutputFile& file, const MessageSink& tell);

struct RecordedFile {
  OutputFile file;
  int status = 0;         // the command's, or 1 if that is 0 and the recording failed
  bool complete = false;  // otherwise the user has been told what went wrong
};

// Records into a new file, and waits for the command. An error means that nothing was recorded.
Result<RecordedFile> record_to_file(const SessionOptions& options, const std::string& path,
                                    const OutputRules& rules);

}  // namespace schedwhy
