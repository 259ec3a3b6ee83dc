#pragma once

#include <string>
#include <string_view>
#include <vector>

// These functions make untrusted bytes harmless for each output format.

namespace schedwhy {

// Control characters, marks that reorder text and broken UTF-8 become visible escapes such as \n, \x1b and
// \u202e.
std::string printable(std::string_view bytes);

// Returns a JSON string with its quotes. Broken UTF-8 becomes U+FFFD.
std::string json_string(std::string_view bytes);

// Broken UTF-8 becomes U+FFFD, and nothing else changes.
std::string valid_utf8(std::string_view bytes);
// Returns printable text for the content of an XML element.
std::string xml_text(std::string_view bytes);
// Returns a printable field, quoted if it needs that. A spreadsheet never takes it for a formula.
std::string csv_field(std::string_view bytes);

// Returns the number of terminal columns that printable text takes.
std::size_t display_width(std::string_view text);
// Cuts printable text to a width, and ends it in "…" if anything was cut.
std::string shorten(std::string_view text, std::size_t width);

struct Glyph {
  char32_t code = 0;
  std::size_t width = 0;
};
// The characters of printable text.
std::vector<Glyph> glyphs_of(std::string_view text);

// Quotes one word of a command line that we suggest to the user.
std::string shell_quote(std::string_view word);

}  // namespace schedwhy
