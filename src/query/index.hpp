#pragma once

#include "analysis/index/part_writer.hpp"
#include "store/reader.hpp"

// Writing a trace's index. The queries read it by themselves.

namespace schedwhy {

// For a TraceWriter, which then adds the totals and the sketch as it goes.
std::unique_ptr<Indexer> make_indexer(const TraceInfo& info, IndexLimits limits = {});

// Completes the index of a trace that has just been written, with the results of the passes that the commands
// make when they are given no option.
class IndexCompletion {
 public:
  // From now on, the passes of any question about the file are kept, and `finish` does not make them again.
  // The file must outlive it.
  explicit IndexCompletion(const store::TraceFile& file, IndexLimits limits = {});

  // It is not if the trace is small, damaged or cut short.
  bool is_needed() const { return is_needed_; }
  // Makes the remaining passes, and appends the results to `fd`, whose offset must be at the file's end. An
  // error leaves the trace whole.
  Result<> finish(int fd);

 private:
  const store::TraceFile& file_;
  IndexLimits limits_;
  bool is_needed_;
};

}  // namespace schedwhy
