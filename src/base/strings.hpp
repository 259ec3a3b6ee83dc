#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace schedwhy {

std::string_view trim(std::string_view text);

// Returns the text before and after the first separator. Without one, the second part is empty.
std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator);

// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// Whether `path` is `folder` or lies below it. The folder has no trailing slash, unless it is "/".
bool is_within(std::string_view path, std::string_view folder);

// Parses the whole text as an integer. Returns nothing if it is none, or does not fit into T.
template <class T>
std::optional<T> parse_number(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

}  // namespace schedwhy
