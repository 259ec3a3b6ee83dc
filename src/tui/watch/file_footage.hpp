#pragma once

#include "analysis/selection.hpp"
#include "store/reader.hpp"
#include "tui/watch/footage.hpp"

namespace schedwhy::tui {

// A recording. One pass finds its stalls and loops; after that, each picture and explanation seeks to its own
// stretch.
class FileFootage final : public Footage {
 public:
  // The selected threads count as the targets. `file` must outlive it.
  static Result<std::unique_ptr<FileFootage>> open(const store::TraceFile& file, const Selection& selection,
                                                   StallLimit limit);

  Motion motion() const override { return Motion::recorded; }
  const TraceOutline& trace() const override { return trace_; }
  TimeRange available() const override { return trace_.range; }
  const StallLog& stalls() const override { return stalls_; }
  const LoopLog& loops() const override { return loops_; }
  StallLimit stall_limit() const override { return limit_; }
  Result<Picture*> picture(const Grid& grid, const ThreadChoice& choice) override;
  Result<StallText> explain(const FeedItem& stall) override;

 private:
  FileFootage(const store::TraceFile& file, StallLimit limit)
      : file_(file), trace_(file.outline()), limit_(limit) {}

  const store::TraceFile& file_;
  TraceOutline trace_;
  StallLimit limit_;
  StallLog stalls_;
  LoopLog loops_;
  Nanos longest_wait_ = 0;
  std::optional<Picture> picture_;
};

}  // namespace schedwhy::tui
