#include "tui/curses_ink.hpp"

#include <array>
#include <cstdlib>
#include <cwchar>

namespace schedwhy::tui {
namespace {

struct Shade {
  short of_256;
  short of_8;
};
constexpr std::array<Shade, kColours> kShades{{{-1, -1},
                                               {COLOR_BLACK, COLOR_BLACK},
                                               {COLOR_RED, COLOR_RED},
                                               {COLOR_GREEN, COLOR_GREEN},
                                               {COLOR_YELLOW, COLOR_YELLOW},
                                               {69, COLOR_BLUE},  // the basic blue is hard to read on black
                                               {COLOR_MAGENTA, COLOR_MAGENTA},
                                               {COLOR_CYAN, COLOR_CYAN},
                                               {COLOR_WHITE, COLOR_WHITE},
                                               {208, COLOR_YELLOW},
                                               {141, COLOR_MAGENTA},
                                               {211, COLOR_RED},
                                               {106, COLOR_GREEN},
                                               {37, COLOR_CYAN},
                                               {137, COLOR_YELLOW}}};

}  // namespace

CursesInk::CursesInk() {
  const char* unwanted = std::getenv("NO_COLOR");
  if ((unwanted != nullptr && *unwanted != 0) || !has_colors() || start_color() == ERR) return;
  colour_ = true;
  const short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
  for (short pair = 1; pair < kColours; ++pair)
    init_pair(pair, COLORS >= 256 ? kShades[pair].of_256 : kShades[pair].of_8, background);
}

cchar_t CursesInk::operator()(const Cell& cell) const {
  const Style& style = cell.style;
  const auto code = static_cast<wchar_t>(cell.code);
  const std::array<wchar_t, 2> text{code < 0x7f || wcwidth(code) > 0 ? code : L'?', 0};
  const attr_t attributes =
      (style.bold ? A_BOLD : 0) | (style.dim ? A_DIM : 0) | (style.filled ? A_REVERSE : 0);
  cchar_t result{};
  setcchar(&result, text.data(), attributes, colour_ ? static_cast<short>(style.colour) : 0, nullptr);
  return result;
}

}  // namespace schedwhy::tui
