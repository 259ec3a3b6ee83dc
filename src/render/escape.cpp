#include "render/escape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <clocale>
#include <cwchar>

namespace schedwhy {
namespace {

struct Character {
  std::string_view bytes;
  char32_t code = 0;  // for a stray byte, its value
  bool valid = true;
};

// Takes the first character off the text. Overlong forms and surrogates are stray bytes.
Character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  Character result{text.substr(0, 1), lead, lead < 0x80};
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length >= 2 && length <= 4 && length <= text.size()) {
    char32_t code = lead & (0x7fU >> length);
    bool continued = true;
    for (const char byte : text.substr(1, length - 1)) {
      continued = continued && (byte & 0xc0) == 0x80;
      code = code << 6 | (byte & 0x3f);
    }
    const char32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    if (continued && code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)) {
      result = {text.substr(0, length), code, true};
    }
  }
  text.remove_prefix(result.bytes.size());
  return result;
}

// These are the C0 and C1 controls, the marks that change the direction of text, the line and paragraph
// separators, and the byte order mark.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
}

std::size_t width_of(char32_t code) {
  constexpr char32_t kFirstCombiningMark = 0x300;
  if (code < kFirstCombiningMark) return 1;
  // wcwidth needs a UTF-8 locale. It is set for this call alone, since a library must not change that of its
  // process.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 1;
  const locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character c = take_character(bytes);
    const auto code = static_cast<std::uint32_t>(c.code);
    if (c.valid && !is_control(c.code)) {
      text += c.bytes;
    } else if (code == '\n' || code == '\t') {
      text += code == '\n' ? "\\n" : "\\t";
    } else {
      text += c.bytes.size() == 1 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
  }
  return text;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character c = take_character(bytes);
    text += c.valid ? c.bytes : "\ufffd";
  }
  return text;
}

std::string xml_text(std::string_view bytes) {
  const std::string safe = printable(bytes);
  std::string text;
  for (std::string_view rest = safe; !rest.empty();) {
    const Character c = take_character(rest);
    text += c.code == '<'                          ? "&lt;"
            : c.code == '>'                        ? "&gt;"
            : c.code == '&'                        ? "&amp;"
            : c.code == 0xfffe || c.code == 0xffff ? "\ufffd"
                                                   : c.bytes;
  }
  return text;
}

std::string json_string(std::string_view bytes) {
  std::string text = "\"";
  while (!bytes.empty()) {
    const Character c = take_character(bytes);
    if (!c.valid) {
      text += "\\ufffd";
    } else if (is_control(c.code)) {
      text += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(c.code));
    } else {
      if (c.code == '"' || c.code == '\\') text += '\\';
      text += c.bytes;
    }
  }
  return text += '"';
}

std::string csv_field(std::string_view bytes) {
  std::string text = printable(bytes);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted += '"';
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += width_of(take_character(text).code);
  return width;
}

std::vector<Glyph> glyphs_of(std::string_view text) {
  std::vector<Glyph> glyphs;
  glyphs.reserve(text.size());
  while (!text.empty()) {
    const char32_t code = take_character(text).code;
    glyphs.push_back({code, width_of(code)});
  }
  return glyphs;
}

std::string shorten(std::string_view text, std::size_t width) {
  if (text.size() <= width || display_width(text) <= width) return std::string(text);
  std::string kept;
  for (std::size_t used = 0; !text.empty();) {
    const Character c = take_character(text);
    used += width_of(c.code);
    if (used >= width) break;
    kept += c.bytes;
  }
  return width == 0 ? kept : kept + "…";
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./:+,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace schedwhy
