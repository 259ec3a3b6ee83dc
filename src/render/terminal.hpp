#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/output.hpp"

namespace schedwhy {

enum class Ink { plain, bold, dim, red, green, yellow, blue, magenta, cyan };

// The width and the colour support of the place that text is written to.
struct Terminal {
  static constexpr std::size_t kUnlimited = 1 << 20;

  // A pipe or a file gets no colour, and no limit of width unless COLUMNS sets one.
  static Terminal of(int fd);

  std::string paint(Ink ink, std::string_view text) const;
  bool limited() const { return width != kUnlimited; }

  std::size_t width = kUnlimited;
  bool colour = false;
};

// Makes untrusted text printable, and wraps it between words. Lines after the first are indented by
// `hanging`.
std::vector<std::string> wrap(std::string_view text, std::size_t width, std::size_t hanging = 0);
void write_paragraph(Output& out, const Terminal& terminal, std::string_view text, Ink ink = Ink::plain,
                     std::size_t hanging = 0);

}  // namespace schedwhy
