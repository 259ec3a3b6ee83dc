#pragma once

#include <optional>

#include "capture/source.hpp"
#include "store/trace_writer.hpp"

namespace schedwhy {

// A TraceWriter's error, in words for the user. `name` is the file's.
Error trace_write_failure(const std::string& name, const Error& cause);

// A source that writes to a trace file. The caller decides when to poll and when to stop.
class Recording {
 public:
  // `name` is the file's, for messages. `command` is kept in the trace.
  static Result<std::unique_ptr<Recording>> start(std::unique_ptr<Source> source, int fd, std::string name,
                                                  std::vector<std::string> command);

  Result<> poll();
  // The trace ends at `end`, or as soon after it as has not been written yet.
  Result<> finish(Nanos end);

  Source& source() { return *source_; }
  const TraceInfo& info() const { return info_; }
  const TraceWriter& writer() const { return writer_; }

 private:
  Recording(std::unique_ptr<Source> source, TraceInfo info, int fd, std::string name);

  Result<> checked(Result<> written) const;

  std::unique_ptr<Source> source_;
  TraceInfo info_;
  std::string name_;
  TraceWriter writer_;
  BatchSink sink_;
};

}  // namespace schedwhy
