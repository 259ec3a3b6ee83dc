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
  // `name` is the file's, for messages.
  static Result<std::unique_ptr<Recording>> start(std::unique_ptr<Source> source, int fd, std::string name);

  Result<> poll();
  // The trace ends at `end`. If events after that have been written already, it ends just after those.
  Result<> finish(Nanos end);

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
