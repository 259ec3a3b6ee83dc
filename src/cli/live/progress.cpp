#include "cli/live/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {

bool Progress::is_due() {
  const Nanos now = monotonic_now();
  if (now < next_update_) return false;
  next_update_ = now + 500 * kMillisecond;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp());
}

void Progress::update(Nanos start, const TraceWriter& writer) {
  if (!is_due()) return;
  const Nanos elapsed = monotonic_now() - start;
  if (beside_command_ && elapsed < 500 * kMillisecond) return;

  const EventCounts& counts = writer.counts();
  std::string text = "Recording: " + format_seconds(elapsed, 1) + " s";
  if (counts.switches > 0) text += ", " + format_quantity(counts.switches, "switch", "switches");
  if (counts.lost_events > 0) text += ", " + format_count(counts.lost_events) + " lost";
  if (!beside_command_) text += ", " + format_bytes(writer.bytes_written()) + ". Ctrl-C stops.";
  draw(text);
}

void Progress::erase() {
  if (drawn_width_ != 0) draw("");
}

// Spaces do the erasing, and only colour terminals get escape codes.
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

}  // namespace schedwhy::cli
