#include "tui/watch/file_footage.hpp"

#include "query/stalls/explain.hpp"
#include "replay/replay.hpp"
#include "tui/watch/explanation.hpp"
#include "tui/watch/spotter.hpp"

namespace schedwhy::tui {
namespace {

// An interval is certain only when it ends, and a sample tells of the time before it.
constexpr Nanos kMargin = 1500 * kMillisecond;

}  // namespace

Result<std::unique_ptr<FileFootage>> FileFootage::open(const store::TraceFile& file,
                                                       const Selection& selection, StallLimit limit) {
  std::unique_ptr<FileFootage> footage(new FileFootage(file, limit));
  TraceOutline& trace = footage->trace_;
  if (!selection.every_thread) {
    trace.info.has_targets = true;
    for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id)
      trace.threads[id].target = selection.has_thread(id);
  }
  Spotter spotter(trace, limit);
  spotter.keep_logs(footage->stalls_, footage->loops_);
  TRY(replay(file, chunks_from(file, 0), spotter));
  footage->longest_wait_ = spotter.longest_wait();
  return footage;
}

Result<Picture*> FileFootage::picture(const Grid& grid, const ThreadChoice& choice) {
  if (picture_ && picture_->grid() == grid && picture_->choice() == choice) return &*picture_;
  Spotter spotter(trace_, limit_);
  spotter.picture = &picture_.emplace(trace_, grid, choice, limit_);
  spotter.enough_at = grid.range().end + std::max(kMargin, longest_wait_);
  TRY(replay(file_, chunks_from(file_, grid.range().start - kMargin), spotter));
  return &*picture_;
}

Result<StallText> FileFootage::explain(const FeedItem& stall) {
  return put_in_words(trace_, TRY(explain_stall(file_, {stall.id, stall.range, stall.job})));
}

}  // namespace schedwhy::tui
