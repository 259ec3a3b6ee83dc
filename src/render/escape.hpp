#pragma once

#include <string>
#include <string_view>
#include <vector>

// Untrusted bytes, made harmless for each format.

namespace schedwhy {

// Controls, marks that reorder text and broken UTF-8 become visible escapes such as \n, \x1b and \u202e.
std::string printable(std::string_view bytes);

// With its quotes. Broken UTF-8 becomes U+FFFD.
std::string json_string(std::string_view bytes);

// Broken UTF-8 becomes U+FFFD, and nothing else changes.
std::string valid_utf8(std::string_view bytes);
// Printable, for the content of an element.
std::string xml_text(std::string_view bytes);
// Printable, quoted where needed, and never a formula to a spreadsheet.
std::string csv_field(std::string_view bytes);

// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);
// Printable text, ending in "…" if it had to be cut.
std::string shorten(std::string_view text, std::size_t width);

struct Glyph {
  char32_t code = 0;
  std::size_t width = 0;
};
// The characters of printable text.
std::vector<Glyph> glyphs_of(std::string_view text);

// One word of a command line that we suggest.
std::string shell_quote(std::string_view word);

}  // namespace schedwhy
