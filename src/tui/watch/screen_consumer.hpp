#pragma once

#include "record/saving/window_saving.hpp"
#include "record/session/consumer.hpp"
#include "record/session/session_options.hpp"
#include "tui/screen.hpp"
#include "tui/watch/savable_capture.hpp"
#include "tui/watch/view.hpp"

namespace schedwhy::tui {

// Shows a capture in the terminal, from `start` until `close`.
class ScreenConsumer final : public Consumer {
 public:
  ScreenConsumer(WatchView::Options options, Nanos limit, SaveWindow saving, MessageSink tell)
      : options_(std::move(options)), limit_(limit), saving_(std::move(saving)), tell_(std::move(tell)) {}

  Result<> start(const TraceInfo& info) override;
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override { capture_->set_end(end); }
  bool done() const override { return view_->closed(); }
  std::vector<pollfd> descriptors() const override;
  Result<> on_ready(const pollfd& descriptor) override;
  void on_warning(const std::string& warning) override;

  Screen& screen() { return *screen_; }
  WatchView& view() { return *view_; }
  // Gives the terminal back, and leaves on it the command's output, our warnings and the longest stalls.
  void close();

 private:
  WatchView::Options options_;
  Nanos limit_;
  SaveWindow saving_;
  MessageSink tell_;
  std::optional<SavableCapture> capture_;
  // This is declared before the screen, so that it is written out after the screen is gone.
  std::unique_ptr<HeldOutput> output_;
  std::unique_ptr<Screen> screen_;
  std::optional<WatchView> view_;
  bool pressed_ = false;  // since the last frame
};

}  // namespace schedwhy::tui
