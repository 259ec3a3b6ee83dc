#pragma once

#include <optional>

#include "tui/canvas.hpp"

namespace schedwhy::tui {

// They are in this order on the screen.
enum class Pane { findings, cores, threads, stalls };
constexpr int kPanes = static_cast<int>(Pane::stalls) + 1;

// The rows that each pane could fill. The stalls take whatever is left.
struct WantedHeights {
  int findings = 0;
  int cores = 0;
  int threads = 0;
};

// A pane that is not shown has no height.
struct Layout {
  Band findings;
  std::optional<int> ruler;  // its row
  Band cores;
  Band threads;
  Band stalls;
};

// Shares out the rows. The focused pane has them all if it is `alone`, or if they are too few for all panes.
Layout lay_out(Band room, WantedHeights want, Pane focus, bool alone);

}  // namespace schedwhy::tui
