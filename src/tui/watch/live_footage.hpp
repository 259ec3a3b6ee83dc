#pragma once

#include "analysis/live/live_model.hpp"
#include "record/recent_trace.hpp"
#include "tui/watch/footage.hpp"
#include "tui/watch/spotter.hpp"

namespace schedwhy::tui {

// The recent past of a running capture. The picture on screen takes each batch as it comes; the history is
// read only when the user zooms, scrolls or asks why.
class LiveFootage final : public Footage {
 public:
  static constexpr Nanos kSpan = 30 * kSecond;

  using Saving = std::function<Result<>(const RecentWindow&, const std::string& path)>;

  LiveFootage(const TraceInfo& info, StallLimit limit, Saving saving);
  ~LiveFootage() override;

  void add(const Batch& batch);
  // Before the last batches.
  void set_end(Nanos end);

  Motion motion() const override { return held_ ? Motion::paused : ended_ ? Motion::ended : Motion::live; }
  void set_paused(bool paused) override;
  const TraceOutline& trace() const override;
  TimeRange available() const override;
  const StallLog& stalls() const override;
  const LoopLog& loops() const override;
  StallLimit stall_limit() const override { return limit_; }
  Result<Picture*> picture(const Grid& grid, const ThreadChoice& choice) override;
  Result<StallText> explain(const FeedItem& stall) override;
  Result<std::string> save(const std::string& path) override;

 private:
  // What the history does not keep.
  struct Extras {
    StallLog stalls;
    LoopLog loops;
    std::deque<Sample> samples;
  };
  struct Held;

  const History& history() const;
  void paint(Picture& picture, bool with_open_intervals) const;
  void drop_picture();
  void find_ongoing_stalls();

  StallLimit limit_;
  Saving saving_;
  LiveModel model_;
  RecentTrace recent_;
  Extras extras_;
  Spotter spotter_;
  Tracker<Spotter> tracker_;
  std::optional<Picture> picture_;
  std::unique_ptr<Held> held_;
  Nanos next_search_ = 0;
  Nanos next_trim_ = 0;
  bool ended_ = false;
};

}  // namespace schedwhy::tui
