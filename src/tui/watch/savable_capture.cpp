#include "tui/watch/savable_capture.hpp"

namespace schedwhy::tui {
namespace {

// Encoded events are small, so this holds more than the history that can be browsed.
constexpr std::size_t kMostSavableBytes = 16 << 20;

}  // namespace

SavableCapture::SavableCapture(const TraceInfo& info, Nanos shortest_stall, SaveWindow saving)
    : BrowsableCapture(info, shortest_stall),
      saving_(std::move(saving)),
      recent_(info, {kSpan, kMostSavableBytes}) {}

void SavableCapture::add(const Batch& batch) {
  recent_.add(batch);
  BrowsableCapture::add(batch);
}

void SavableCapture::set_end(Nanos end) {
  recent_.set_end(end);
  BrowsableCapture::set_end(end);
}

void SavableCapture::set_paused(bool paused) {
  BrowsableCapture::set_paused(paused);
  if (mode() != Mode::paused) return at_pause_.reset();
  if (!at_pause_) at_pause_ = recent_.window();
}

Result<Nanos> SavableCapture::save(const std::string& path) {
  const RecentWindow window = at_pause_ ? *at_pause_ : recent_.window();
  TRY(saving_(window, path));
  return window.range().length();
}

}  // namespace schedwhy::tui
