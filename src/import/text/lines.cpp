#include "import/text/lines.hpp"

#include <algorithm>
#include <cstring>

#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

constexpr char kEscape = '\x1b';
// Text that was copied from a web page has these no-break spaces.
constexpr std::string_view kHardSpace = "\xc2\xa0";

// Takes what follows an ESC: a control sequence, a window's title, or a choice of character set.
void take_escape_sequence(std::string_view& text) {
  if (take(text, "[")) {
    take_while(text, [](char c) { return c >= ' ' && c < '@'; });
  } else if (take(text, "]")) {
    take_while(text, [](char c) { return c != '\a' && c != kEscape; });
    if (text.starts_with(kEscape)) return;
  } else {
    take_while(text, [](char c) { return c >= ' ' && c < '0'; });
  }
  if (!text.empty()) text.remove_prefix(1);
}

}  // namespace

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  unread_ = {buffer_.data(), kept};
  const Result<std::size_t> count = source_(&buffer_[kept], buffer_.size() - kept);
  if (!count) failure_ = count.error();
  if (!count || *count == 0) return false;
  unread_ = {buffer_.data(), kept + *count};
  if (bytes_read_ == 0) {
    // Use CR as the separator only if there are far more of them than LFs. adb's terminal doubles the CR of a
    // CRLF, and a progress line adds some more.
    constexpr int kMostCrsPerLf = 8;
    const std::string_view start = unread_.substr(0, kLongestLine);
    if (std::count(start.begin(), start.end(), '\r') >
            kMostCrsPerLf * std::count(start.begin(), start.end(), '\n') &&
        start.find('\n', start.size() / 2) >= start.size() - 1)
      separator_ = '\r';
  }
  bytes_read_ += *count;
  has_escapes_ = unread_.find(kEscape) != std::string_view::npos;
  has_hard_spaces_ = unread_.find(kHardSpace) != std::string_view::npos;
  return true;
}

std::string_view LineReader::clean(std::string_view text) {
  if (has_escapes_ && text.find(kEscape) != std::string_view::npos) [[unlikely]] {
    uncoloured_.clear();
    while (!text.empty()) {
      uncoloured_ += take_while(text, [](char c) { return c != kEscape; });
      if (take(text, {&kEscape, 1})) take_escape_sequence(text);
    }
    text = uncoloured_;
  }
  if (has_hard_spaces_) [[unlikely]] {
    respaced_.clear();
    for (std::size_t at = 0; (at = text.find(kHardSpace)) != std::string_view::npos;) {
      respaced_.append(text.substr(0, at)) += ' ';
      text.remove_prefix(at + kHardSpace.size());
    }
    text = respaced_.append(text);
  }
  take_last(text, '\x1a');     // DOS marks the end of a file with ^Z
  take(text, "\xef\xbb\xbf");  // A byte order mark can start any line, since files get concatenated.
  return text;
}

bool LineReader::next(Line& line) {
  for (;;) {
    std::size_t size = unread_.find(separator_);
    const bool ended = size != std::string_view::npos;
    if (!ended) [[unlikely]] {
      if (skipping_) unread_ = {};
      if (unread_.size() <= kLongestLine && refill()) continue;
      if (unread_.empty() || failure_) return false;
      size = unread_.size();
    }
    const std::string_view text = unread_.substr(0, size);
    unread_.remove_prefix(size + (ended ? 1 : 0));
    const bool too_long = size > kLongestLine;
    if (std::exchange(skipping_, too_long && !ended)) continue;
    line = {clean(text.substr(0, kLongestLine)), ++number_, false, too_long};
    line.open_ended = !ended && !too_long && !line.text.empty() && !line.text.ends_with('\r');
    // A crash can leave zeros at the end.
    take_last_while(line.text, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
    return true;
  }
}

std::string_view without_tabs(std::string_view line, std::string& room) {
  constexpr std::size_t kTabStop = 8;
  // A frame of perf's starts with a tab, and a marker's own text may have some.
  if (line.find('\t', 1) == std::string_view::npos) return line;
  const std::string_view columns = line.substr(0, line.find("tracing_mark_write: "));
  // If the line has no space left, each tab replaced a run of spaces. Otherwise each tab fills up to the next
  // tab stop.
  const bool by_stops = columns.find(' ') != std::string_view::npos;
  room.clear();
  for (const char c : columns) {
    if (c != '\t' || room.empty()) {
      room += c;
    } else {
      room.append(by_stops ? kTabStop - room.size() % kTabStop : 1, ' ');
    }
  }
  return room.append(line.substr(columns.size()));
}

}  // namespace schedwhy::imports::text
