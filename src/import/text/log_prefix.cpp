#include "import/text/log_prefix.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "import/text/frame_line.hpp"
#include "import/text/line_head.hpp"
#include "import/text/scanner.hpp"

// Each take_ function takes one kind of prefix and the one blank after it, or leaves the line alone. The
// blanks that follow are the trace's own.

namespace schedwhy::imports::text {
namespace {

constexpr std::size_t kNoMatch = std::string_view::npos;

std::string_view take_spaced_word(std::string_view& text) {
  const std::string_view word = take_word(text);
  take(text, " ");
  return word;
}

// "12.000345".
bool is_seconds(std::string_view word) {
  return take_number(word) && (take(word, ".") || take(word, ",")) && take_number(word) && word.empty();
}

// "10:15:00", alone or inside a date.
bool has_time_of_day(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == kNoMatch || colon == 0 || !is_digit(word[colon - 1])) return false;
  word.remove_prefix(colon + 1);
  return take_while(word, is_digit).size() == 2 && take(word, ":") && take_while(word, is_digit).size() == 2;
}

// A date in any language and order, up to its time of day, or seconds since 1970.
bool take_date(std::string_view& line) {
  constexpr int kMostWords = 4;  // "Wed Mar  3 10:15:00"
  constexpr std::size_t kEpochWidth = 17;
  std::string_view rest = line;
  for (int count = 0; count < kMostWords; ++count) {
    const std::string_view word = take_spaced_word(rest);
    if (has_time_of_day(word) || (count == 0 && word.size() == kEpochWidth && is_seconds(word))) {
      line = rest;
      return true;
    }
    if (word.find_first_of(":[#") != kNoMatch) break;
    take_blanks(rest);
  }
  return false;
}

// The kernel's "[  12.345678]", and kubectl's "[pod/name/container]". Not perf's "[001]", or a person's
// "[...]".
bool take_bracket(std::string_view& line) {
  std::string_view rest = line;
  if (!take(rest, "[")) return false;
  std::string_view inside = take_while(rest, [](char c) { return c != ']'; });
  if (!take(rest, "]") || (!take(rest, " ") && !rest.empty())) return false;
  take_blanks(inside);
  if (!inside.starts_with("pod/") && !take_date(inside) && !is_seconds(take_word(inside))) return false;
  line = rest;
  return true;
}

// What follows the time in a system's log: "[zone] [host] program[pid]:", or a container's "stdout F".
void take_sender(std::string_view& line) {
  constexpr int kMostWords = 3;
  std::string_view rest = line;
  if (take(rest, "stdout F") || take(rest, "stderr F")) {
    take(rest, " ");
    line = rest;
    return;
  }
  for (int count = 0; count < kMostWords; ++count) {
    std::string_view word = take_spaced_word(rest);
    if (word.empty() || word[0] == '#' || word[0] == '[') return;
    if (!take_last(word, ':')) continue;
    // One plain word is the name of an instance of ftrace, and a number is the time of an event.
    if (word.ends_with(']') || word == "kernel" || (count > 0 && !is_seconds(word))) line = rest;
    return;
  }
}

// Syslog as it is sent: "<14>" before the usual line, or "<14>1 time host program pid id [data]".
bool take_syslog_priority(std::string_view& line) {
  constexpr int kWordsBeforeData = 5;
  std::string_view rest = line;
  if (!take(rest, "<") || !take_number(rest) || !take(rest, ">")) return false;
  if (take(rest, "1 ")) {
    for (int count = 0; count < kWordsBeforeData; ++count) take_spaced_word(rest);
    take(rest, "-");
    while (rest.starts_with('[')) rest = after(rest, "]").value_or("");
    take(rest, " ");
  }
  line = rest;
  return true;
}

// Docker Compose's "tracer-1  |".
bool take_service(std::string_view& line) {
  std::string_view rest = line;
  take_word(rest);
  take_blanks(rest);
  if (!take(rest, "| ") && rest != "|") return false;
  line = rest == "|" ? "" : rest;
  return true;
}

bool take_prefix(std::string_view& line) {
  // ftrace pads its lines in front, so most of them end here.
  if (line.empty() || is_blank(line[0]) || line[0] == '#') return false;
  if (take(line, "> ") || take(line, ">") || take_syslog_priority(line) || take_service(line)) return true;
  if (!take_bracket(line) && !take_date(line)) return false;
  take_sender(line);
  return true;
}

// Removes a prefix that has the same punctuation as `model`. Its words, numbers and padding may differ.
bool take_prefix_like(std::string_view model, std::string_view& line) {
  const auto is_alphanumeric = [](char c) { return is_letter(c) || is_digit(c); };
  std::string_view rest = line;
  const std::size_t last_blanks = take_last_blanks(model);
  while (!model.empty()) {
    take_blanks(model);
    take_blanks(rest);
    if (!take_while(model, is_alphanumeric).empty()) {
      if (take_while(rest, is_alphanumeric).empty()) return false;
    } else {
      if (!take(rest, model.substr(0, 1))) return false;
      model.remove_prefix(1);
    }
  }
  std::string_view gap = rest.substr(0, last_blanks);
  const std::size_t blanks = take_blanks(gap);
  if (blanks == 0 && !gap.empty()) return false;
  line = rest.substr(blanks);
  return true;
}

// How journalctl's modes export, verbose and json-pretty begin an entry.
bool begins_fields(std::string_view line) {
  return line.starts_with("__CURSOR=") || (line.ends_with(']') && after(line, " [s=") && after(line, ";i="));
}

}  // namespace

std::optional<std::string_view> LogUnwrapper::message_of_json(std::string_view object) {
  const nlohmann::json entry = nlohmann::json::parse(object, nullptr, false);
  for (const char* key : {"MESSAGE", "log"}) {
    const auto message = entry.find(key);
    if (message == entry.end() || !message->is_string()) continue;
    message_ = message->get<std::string>();
    return message_;
  }
  return std::nullopt;
}

std::string_view LogUnwrapper::without_prefix(std::string_view line) {
  // No log has a longer prefix, and comparing one with every line would be slow.
  constexpr std::size_t kLongestPrefix = 400;
  std::string_view rest = line;
  if (!learnt_prefix_.empty() && take_prefix_like(learnt_prefix_, rest)) return rest;
  while (take_prefix(rest)) {
  }
  if (rest.find('\t', 1) == kNoMatch) return rest;
  const std::size_t tab = line.rfind('\t');
  if (LineHead head;
      tab > kLongestPrefix || !is_laid_out_as_frame(line.substr(tab)) || parse_head(rest, head))
    return rest;
  if (learnt_prefix_.empty()) learnt_prefix_ = line.substr(0, tab);
  return line.substr(tab);
}

std::optional<std::string_view> LogUnwrapper::unwrap(std::string_view line) {
  if (line.starts_with("-- Logs begin at ") || line.starts_with("-- Journal begins at ")) return std::nullopt;
  in_fields_ = in_fields_ || begins_fields(line) || (is_first_line_ && line == "{");
  is_first_line_ = false;
  if (in_fields_) {
    take_blanks(line);
    if (line.starts_with(R"("MESSAGE")")) {
      take_last(line, ',');
      line = message_of_json("{" + std::string(line) + "}").value_or(line);
    } else if (!take(line, "MESSAGE=")) {
      return std::nullopt;
    }
  } else if (std::string_view object = line; object.ends_with('}')) {
    // The modes json-seq and json-sse put these in front.
    if (!take(object, "\x1e")) take(object, "data: ");
    if (object.starts_with(R"({")")) line = message_of_json(object).value_or(line);
  }
  take_last_while(line, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
  line = without_prefix(line);
  // rsyslog writes a tab like this.
  if (take(line, "#011")) return message_ = "\t" + std::string(line);
  return line;
}

}  // namespace schedwhy::imports::text
