#include "decode/atrace.hpp"

#include <cmath>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// These limits bound the memory that a program can take up by beginning spans and never ending them.
constexpr std::size_t kDeepest = 64;
constexpr std::size_t kMostThreads = 4096;
constexpr std::size_t kLongestText = 255;

std::optional<double> parse_value(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

MarkReport mark_of(MarkKind kind, std::string_view text, double value = 0) {
  return {.kind = kind, .text = std::string(text.substr(0, kLongestText)), .value = value};
}

}  // namespace

MarkReport AtraceReader::read(Tid tid, std::string_view text) {
  text = text.substr(0, text.find('\0'));
  if (text.ends_with('\n')) text.remove_suffix(1);  // The kernel adds this newline.
  const auto [letter, fields] = split_once(text, '|');
  const auto [pid, name] = split_once(fields, '|');
  const bool has_pid = parse_number<std::uint32_t>(pid).has_value();
  if (letter == "E" && (has_pid || fields.empty())) {
    const std::string begun = end(tid);
    return mark_of(MarkKind::span_end, begun.empty() ? name : begun);
  }
  if (letter == "B" && has_pid) {
    begin(tid, name.substr(0, kLongestText));
    return mark_of(MarkKind::span_begin, name);
  }
  if ((letter == "I" || letter == "i") && has_pid && !name.empty()) return mark_of(MarkKind::instant, name);
  if (letter == "C" && has_pid) {
    // Chromium puts a category after the value.
    const auto [counter, rest] = split_once(name, '|');
    if (const auto value = parse_value(split_once(rest, '|').first); value && !counter.empty())
      return mark_of(MarkKind::counter, counter, *value);
  }
  return mark_of(MarkKind::instant, text);
}

void AtraceReader::begin(Tid tid, std::string_view name) {
  if (open_.size() >= kMostThreads && !open_.contains(tid)) forget();
  OpenSpans& spans = open_[tid];
  if (spans.names.size() < kDeepest) {
    spans.names.emplace_back(name);
  } else {
    ++spans.too_deep;
  }
}

std::string AtraceReader::end(Tid tid) {
  const auto found = open_.find(tid);
  if (found == open_.end()) return {};
  OpenSpans& spans = found->second;
  if (spans.too_deep != 0) {
    --spans.too_deep;
    return {};
  }
  std::string name = std::move(spans.names.back());
  spans.names.pop_back();
  if (spans.names.empty()) open_.erase(found);
  return name;
}

}  // namespace schedwhy
