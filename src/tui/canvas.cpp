#include "tui/canvas.hpp"

#include <algorithm>

#include "render/escape.hpp"

namespace schedwhy::tui {
namespace {

char32_t in_ascii(char32_t code) {
  static constexpr std::u32string_view kOurs = U"µ…─·←→↑↓≈≥";
  static constexpr std::string_view kPlain = "u~-.<>^v~>";
  if (code < 0x80) return code;
  const std::size_t place = kOurs.find(code);
  return place < kPlain.size() ? kPlain[place] : '?';
}

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace

Canvas::Canvas(int width, int height, bool unicode)
    : width_(width), height_(height), unicode_(unicode), cells_(static_cast<std::size_t>(width) * height) {}

void Canvas::put(int row, int column, Cell cell) {
  if (row < 0 || row >= height_ || column < 0 || column >= width_) return;
  Cell* place = &cells_[row * width_ + column];
  // A wide character that loses one half is erased.
  if (place->code == 0 && column > 0) place[-1].code = ' ';
  if (column + 1 < width_ && place[1].code == 0) place[1].code = ' ';
  *place = {unicode_ ? cell.code : in_ascii(cell.code), cell.style};
}

void Canvas::fill(int row, int from, int to, Cell cell) {
  for (int column = from; column < to; ++column) put(row, column, cell);
}

int Canvas::write(int row, int column, std::string_view text, Style style, int limit) {
  const int room = std::min(limit, width_) - column;
  if (room <= 0 || column < 0) return column;
  if (std::ssize(text) <= room && is_plain(text)) {
    for (const char byte : text) put(row, column++, {static_cast<char32_t>(byte), style});
    return column;
  }
  for (const Glyph glyph : glyphs_of(shorten(printable(text), room))) {
    if (glyph.width == 0) continue;
    put(row, column++, {glyph.code, style});
    if (glyph.width == 2) put(row, column++, {unicode_ ? U'\0' : U'?', style});
  }
  return column;
}

int Canvas::write_right(int row, int end, std::string_view text, Style style) {
  const int start = std::max(end - width_of(text), 0);
  write(row, start, text, style, end);
  return start;
}

int width_of(std::string_view text) {
  return static_cast<int>(is_plain(text) ? text.size() : display_width(printable(text)));
}

}  // namespace schedwhy::tui
