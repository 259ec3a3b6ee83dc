#include "import/text/systrace_page.hpp"

#include <strings.h>

#include "decode/event_builder.hpp"
#include "import/text/line_head.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

bool is_heading_of_threads(std::string_view line) {
  for (const std::string_view column : {"USER", "PID", "TID", "CMD"}) {
    take_blanks(line);
    if (take_word(line) != column) return false;
  }
  return true;
}

}  // namespace

std::optional<ListedThread> parse_listed_thread(std::string_view line) {
  take_word(line);
  take_blanks(line);
  const std::optional<std::uint64_t> pid = take_number(line);
  take_blanks(line);
  const std::optional<std::uint64_t> tid = take_number(line);
  if (!pid || !tid || (*pid | *tid) >= EventBuilder::kTidLimit || take_blanks(line) == 0) return std::nullopt;
  return ListedThread{static_cast<Tid>(*pid), static_cast<Tid>(*tid), line};
}

bool SystracePage::starts_at(std::string_view line) {
  take_blanks(line);
  const auto starts_with = [line](std::string_view tag) {
    return line.size() >= tag.size() && strncasecmp(line.data(), tag.data(), tag.size()) == 0;
  };
  return starts_with("<!DOCTYPE html") || starts_with("<html");
}

SystracePage::Part SystracePage::unwrap(std::string_view& line) {
  std::string_view text = line;
  take_blanks(text);
  if (place_ == Place::outside) {
    if (text == R"(var linuxPerfData = "\)") place_ = Place::quoted_trace;
    if (!take(text, R"(<script class="trace-data")")) return Part::other;
    place_ = Place::script_start;
    line = text = after(text, ">").value_or("");
  }
  if (constexpr std::string_view kEnd = "</script>"; line.ends_with(kEnd)) {
    // The tag follows the data at once if that has no last newline.
    line.remove_suffix(kEnd.size());
    take_last_blanks(line);
    return std::exchange(place_, Place::outside) == Place::trace ? Part::trace : Part::other;
  }
  switch (place_) {
    case Place::script_start:
      if (LineHead head; text.starts_with('#') || (!text.starts_with('{') && parse_head(line, head))) {
        place_ = Place::trace;
        return Part::trace;
      }
      if (text == "PROCESS DUMP") place_ = Place::processes;
      return Part::other;
    case Place::processes:
      if (is_heading_of_threads(text)) place_ = Place::threads;
      return Part::other;
    case Place::threads: return Part::threads;
    case Place::quoted_trace:
      for (const std::string_view end : {R"(\n\)", R"(\n";)"}) {
        if (line.ends_with(end)) line.remove_suffix(end.size());
      }
      return Part::trace;
    default: return Part::trace;
  }
}

}  // namespace schedwhy::imports::text
