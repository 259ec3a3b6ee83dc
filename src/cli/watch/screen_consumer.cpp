#include "cli/watch/screen_consumer.hpp"

#include <unistd.h>

#include "cli/watch/watch_options.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {

Result<> ScreenConsumer::start(const TraceInfo& info) {
  Filter filter;
  filter.cpus = options_.cpus;
  TRY(check_live_filter(info, filter));
  screen_ = TRY(tui::Screen::open());
  output_ = TRY(tui::HeldOutput::begin());
  options_.output = output_.get();
  view_.emplace(footage_.emplace(info, limit_, saving_), options_);
  return view_->show_on(*screen_);
}

Result<> ScreenConsumer::add(const Batch& batch) {
  footage_->add(batch);
  return Ok{};
}

Result<> ScreenConsumer::after_poll() {
  const bool changed = pressed_ || view_->unfinished() || footage_->mode() == BrowsableTrace::Mode::live;
  // A slow link gets fewer frames, and costs no events.
  if (!changed || !screen_->keeps_up()) return Ok{};
  pressed_ = false;
  return view_->show_on(*screen_);
}

std::vector<pollfd> ScreenConsumer::descriptors() const {
  std::vector<pollfd> wanted;
  for (const int fd : screen_->descriptors()) wanted.push_back({fd, POLLIN, 0});
  return wanted;
}

Result<> ScreenConsumer::on_ready(const pollfd& /*descriptor*/) {
  const std::vector<tui::Key> keys = screen_->take_keys();
  for (const tui::Key key : keys) view_->press(key);
  if (keys.empty() || view_->closed()) return Ok{};
  pressed_ = true;
  return after_poll();
}

// It joins the command's output, and so reaches the terminal in the end.
void ScreenConsumer::warn(const std::string& warning) {
  say(warning);
  if (footage_->trace().range.length() > 0) view_->tell(warning);
}

void ScreenConsumer::close() {
  constexpr std::size_t kStallsToLeave = 3;
  screen_.reset();
  output_->release();
  const std::vector<std::string> stalls = view_->worst_stalls(kStallsToLeave);
  const EventCounts& counts = footage_->trace().counts;
  if (counts.lost_events > 0) {
    say(std::string("warning: ") + (counts.uncounted_losses > 0 ? "at least " : "") +
        format_quantity(counts.lost_events, "event") + " lost in all.");
  }
  for (const std::string& stall : stalls) say(stall);
}

}  // namespace schedwhy::cli
