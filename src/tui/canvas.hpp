#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace schedwhy::tui {

// The first eight are the terminal's own, and follow the user's theme. The others need a terminal with 256
// colours to look different from those.
enum class Colour : std::uint8_t {
  none,
  black,
  red,
  green,
  yellow,
  blue,
  magenta,
  cyan,
  white,
  orange,
  violet,
  pink,
  lime,
  teal,
  sand
};
constexpr int kColours = static_cast<int>(Colour::sand) + 1;

struct Style {
  Colour colour = Colour::none;
  bool bold = false;
  bool dim = false;
  bool filled = false;  // the colour is the background

  bool operator==(const Style&) const = default;
};
constexpr Style kBold{.bold = true};
constexpr Style kDim{.dim = true};
constexpr Style kSelected{.filled = true};

struct Cell {
  char32_t code = ' ';  // 0 in the right half of a wide character
  Style style;

  bool operator==(const Cell&) const = default;
};

// Rows of the screen, at its full width.
struct Band {
  int top = 0;
  int height = 0;
};

// One frame. Whatever falls outside it is dropped, so a view need not guard against a tiny terminal.
class Canvas {
 public:
  // Since the frame before, the cells of a row from `from` on have moved left. It is only a hint that saves
  // output.
  struct Shift {
    int row = 0;
    int from = 0;
    int by = 0;
  };

  Canvas() = default;
  Canvas(int width, int height, bool unicode);

  int width() const { return width_; }
  int height() const { return height_; }
  // Without Unicode, text is transliterated, and a view should choose its symbols from ASCII.
  bool unicode() const { return unicode_; }
  const Cell& at(int row, int column) const { return cells_[row * width_ + column]; }
  const std::vector<Shift>& shifts() const { return shifts_; }

  // The character must be one column wide.
  void put(int row, int column, Cell cell);
  void fill(int row, int from, int to, Cell cell);
  // Writes untrusted text, and cuts it off before the column `limit`. Returns the column after it.
  int write(int row, int column, std::string_view text, Style style = {}, int limit = kNoLimit);
  // The text ends before the column `end`. Returns its first column.
  int write_right(int row, int end, std::string_view text, Style style = {});
  void note_shift(Shift shift) { shifts_.push_back(shift); }

 private:
  static constexpr int kNoLimit = 1 << 20;

  int width_ = 0;
  int height_ = 0;
  bool unicode_ = false;
  std::vector<Cell> cells_;
  std::vector<Shift> shifts_;
};

// The columns that untrusted text takes.
int width_of(std::string_view text);

}  // namespace schedwhy::tui
