#pragma once

#include "cli/live/consumer.hpp"
#include "tui/screen.hpp"
#include "tui/watch/savable_capture.hpp"
#include "tui/watch/view.hpp"

namespace schedwhy::cli {

// Shows a capture in the terminal, from `start` until `close`.
class ScreenConsumer final : public Consumer {
 public:
  ScreenConsumer(tui::WatchView::Options options, Nanos limit, tui::SavableCapture::Saving saving)
      : options_(std::move(options)), limit_(limit), saving_(std::move(saving)) {}

  Result<> start(const TraceInfo& info) override;
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override { footage_->set_end(end); }
  bool done() const override { return view_->closed(); }
  std::vector<pollfd> descriptors() const override;
  Result<> on_ready(const pollfd& descriptor) override;
  void warn(const std::string& warning) override;

  tui::Screen& screen() { return *screen_; }
  tui::WatchView& view() { return *view_; }
  // Gives the terminal back, and leaves on it the command's output, our warnings and the longest stalls.
  void close();

 private:
  tui::WatchView::Options options_;
  Nanos limit_;
  tui::SavableCapture::Saving saving_;
  std::optional<tui::SavableCapture> footage_;
  std::unique_ptr<tui::HeldOutput>
      output_;  // before the screen, so that it is written out after that is gone
  std::unique_ptr<tui::Screen> screen_;
  std::optional<tui::WatchView> view_;
  bool pressed_ = false;  // since the last frame
};

}  // namespace schedwhy::cli
