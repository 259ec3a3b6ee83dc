#pragma once

// Without this, curses defines macros named erase, move and clear.
#define NCURSES_NOMACROS
#include <curses.h>

#include "tui/canvas.hpp"

namespace schedwhy::tui {

// Turns cells into what the open terminal can show.
class CursesInk {
 public:
  CursesInk();

  cchar_t operator()(const Cell& cell) const;

 private:
  bool colour_ = false;
};

}  // namespace schedwhy::tui
