#include "render/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/strings.hpp"
#include "render/escape.hpp"

namespace schedwhy {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Terminal Terminal::of(int fd) {
  constexpr std::size_t kNarrowest = 20;
  // A serial console reports no size.
  constexpr std::size_t kDefaultWidth = 80;
  Terminal terminal;
  const bool is_terminal = isatty(fd) != 0;
  if (winsize size{}; is_terminal && ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.width = size.ws_col;
  } else if (const auto columns = parse_number<std::uint16_t>(environment("COLUMNS")); columns > 0) {
    terminal.width = *columns;
  } else if (is_terminal) {
    terminal.width = kDefaultWidth;
  }
  terminal.width = std::max(terminal.width, kNarrowest);
  terminal.colour = is_terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return terminal;
}

std::string Terminal::paint(Ink ink, std::string_view text) const {
  static constexpr std::array kCodes{"", "1", "2", "31", "32", "33", "34", "35", "36"};
  if (!colour || ink == Ink::plain) return std::string(text);
  return std::string("\033[") + kCodes.at(static_cast<std::size_t>(ink)) + "m" + std::string(text) +
         "\033[0m";
}

std::vector<std::string> wrap(std::string_view text, std::size_t width, std::size_t hanging) {
  const std::string safe = printable(text);
  std::vector<std::string> lines(1);
  for (std::size_t at = 0; at < safe.size();) {
    // Each step takes one word and the spaces before it.
    const std::size_t start = std::min(safe.find_first_not_of(' ', at), safe.size());
    const std::size_t end = std::min(safe.find(' ', start), safe.size());
    if (!lines.back().empty() &&
        display_width(lines.back()) + display_width(safe.substr(at, end - at)) > width) {
      lines.emplace_back(hanging, ' ');
      at = start;
    }
    lines.back() += safe.substr(at, end - at);
    at = end;
  }
  return lines;
}

void write_paragraph(Output& out, const Terminal& terminal, std::string_view text, Ink ink,
                     std::size_t hanging) {
  // Longer lines are hard to read. A file or a pipe still gets each paragraph on one line, for grep.
  constexpr std::size_t kWidestParagraph = 110;
  const std::size_t width = terminal.limited() ? std::min(terminal.width, kWidestParagraph) : terminal.width;
  for (const std::string& line : wrap(text, width, hanging)) out.line(terminal.paint(ink, line));
}

}  // namespace schedwhy
