#include "tui/watch/screen_consumer.hpp"

#include "query/live_requirements.hpp"
#include "report/warnings.hpp"

namespace schedwhy::tui {

Result<> ScreenConsumer::start(const TraceInfo& info) {
  Filter filter;
  filter.cpus = options_.cpus;
  TRY(require_filtered_cores(info, filter));
  screen_ = TRY(Screen::open());
  output_ = TRY(HeldOutput::begin());
  options_.output = output_.get();
  view_.emplace(capture_.emplace(info, limit_, saving_), options_);
  return view_->show_on(*screen_);
}

Result<> ScreenConsumer::add(const Batch& batch) {
  capture_->add(batch);
  return Ok{};
}

Result<> ScreenConsumer::after_poll() {
  const bool changed = pressed_ || view_->unfinished() || capture_->mode() == BrowsableTrace::Mode::live;
  // Frames are skipped on a slow terminal, since waiting for it would lose events.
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
  const std::vector<Key> keys = screen_->take_keys();
  for (const Key key : keys) view_->press(key);
  if (keys.empty() || view_->closed()) return Ok{};
  pressed_ = true;
  return after_poll();
}

// The session writes the warning to stderr too. That is held back with the command's output until the view
// closes.
void ScreenConsumer::on_warning(const std::string& warning) {
  if (capture_->trace().range.length() > 0) view_->tell(warning);
}

void ScreenConsumer::close() {
  constexpr std::size_t kStallsToLeave = 3;  // as many as `explain` shows
  screen_.reset();
  output_->release();
  const std::vector<std::string> stalls = view_->worst_stalls(kStallsToLeave);
  for (const std::string& warning : live_warning_texts(capture_->trace())) tell_("warning: " + warning);
  for (const std::string& stall : stalls) tell_(stall);
}

}  // namespace schedwhy::tui
