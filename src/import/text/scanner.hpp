#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Helpers for parsing a line. Each removes what it matches from one end of `text`, and changes nothing if
// there is no match.

namespace schedwhy::imports::text {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  std::size_t count = 0;
  while (count < text.size() && test(text[count])) ++count;
  const std::string_view taken(text.data(), count);
  text.remove_prefix(count);
  return taken;
}

template <class Test>
std::string_view take_last_while(std::string_view& text, Test test) {
  std::size_t rest = text.size();
  while (rest > 0 && test(text[rest - 1])) --rest;
  const std::string_view taken(text.data() + rest, text.size() - rest);
  text.remove_suffix(taken.size());
  return taken;
}

// These two return how many there were.
inline std::size_t take_blanks(std::string_view& text) {
  return take_while(text, [](char c) { return is_blank(c); }).size();
}
inline std::size_t take_last_blanks(std::string_view& text) {
  return take_last_while(text, [](char c) { return is_blank(c); }).size();
}

inline std::string_view take_word(std::string_view& text) {
  return take_while(text, [](char c) { return !is_blank(c); });
}
inline std::string_view take_last_word(std::string_view& text) {
  return take_last_while(text, [](char c) { return !is_blank(c); });
}

[[gnu::always_inline]] inline bool take(std::string_view& text, std::string_view start) {
  if (text.size() < start.size() || __builtin_memcmp(text.data(), start.data(), start.size()) != 0)
    return false;
  text.remove_prefix(start.size());
  return true;
}

inline bool take_last(std::string_view& text, char end) {
  if (!text.ends_with(end)) return false;
  text.remove_suffix(1);
  return true;
}

// A number with too many digits gives the highest value, which every caller rejects.
inline std::optional<std::uint64_t> value_of(std::string_view digits) {
  if (digits.empty()) return std::nullopt;
  if (digits.size() > 19) return UINT64_MAX;
  std::uint64_t value = 0;
  for (const char digit : digits) value = value * 10 + static_cast<unsigned>(digit - '0');
  return value;
}

inline std::optional<std::uint64_t> take_number(std::string_view& text) {
  return value_of(take_while(text, [](char c) { return is_digit(c); }));
}
inline std::optional<std::uint64_t> take_last_number(std::string_view& text) {
  return value_of(take_last_while(text, [](char c) { return is_digit(c); }));
}

inline std::optional<std::uint64_t> take_hex(std::string_view& text) {
  const std::string_view digits = take_while(text, [](char c) { return is_hex_digit(c); });
  if (digits.empty() || digits.size() > 16) return std::nullopt;
  std::uint64_t value = 0;
  for (const char digit : digits) value = value << 4 | (is_digit(digit) ? digit - '0' : digit - 'a' + 10);
  return value;
}

// The text after the first `key`, or nothing.
inline std::optional<std::string_view> after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  return text.substr(at + key.size());
}

}  // namespace schedwhy::imports::text
