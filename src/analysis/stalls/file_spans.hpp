#pragma once

#include "analysis/stalls/open_spans.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Finds the spans that threads of a file had open. No checkpoint holds them, so the first question reads the
// markers from the start. It keeps what was open at some chunks, and later questions begin there.
class FileSpans {
 public:
  // `file` must outlive it.
  explicit FileSpans(const store::TraceFile& file) : file_(file) {}

  // Fills in the name for each question.
  Result<> answer(SpanNames& names);

 private:
  Result<> read(SpanNames& names);

  const store::TraceFile& file_;
  std::map<std::size_t, OpenSpans> before_chunk_{{0, {}}};
};

}  // namespace schedwhy
