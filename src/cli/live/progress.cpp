#include "cli/live/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "render/escape.hpp"
#include "render/terminal.hpp"
#include "report/capture.hpp"

namespace schedwhy::cli {
namespace {

// Often enough to look alive, and rarely enough that drawing does not show up in the trace.
constexpr Nanos kProgressPeriod = 500 * kMillisecond;

}  // namespace

bool Progress::is_due() {
  const Nanos now = monotonic_now();
  if (now < next_update_) return false;
  next_update_ = now + kProgressPeriod;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp());
}

void Progress::erase() {
  if (drawn_width_ != 0) draw("");
}

// The old text is overwritten with spaces, since only a colour terminal is sure to know escape codes.
void Progress::draw(const std::string& text) {
  const Terminal terminal = Terminal::of(STDERR_FILENO);
  const std::string shown = shorten(text, terminal.width - 1);
  const std::size_t width = display_width(shown);
  const std::string padding(std::max(drawn_width_, width) - width, ' ');
  drawn_width_ = width;
  const std::size_t column = terminal.width - std::min(width + padding.size(), terminal.width - 1);
  (void)write_all(STDERR_FILENO, beside_command_ && terminal.colour
                                     ? fmt::format("\0337\033[{}G{}{}\0338", column, padding,
                                                   terminal.paint(Ink::dim, shown))
                                     : "\r" + shown + padding + "\r");
}

void RecordingProgress::update(Nanos start, const EventCounts& counts, std::uint64_t bytes_written) {
  if (!line_.is_due()) return;
  const Nanos elapsed = monotonic_now() - start;
  // The output of a short command is left alone.
  if (beside_command_ && elapsed < kProgressPeriod) return;
  line_.draw(recording_progress_text(elapsed, counts,
                                     beside_command_ ? std::nullopt : std::optional(bytes_written)));
}

}  // namespace schedwhy::cli
