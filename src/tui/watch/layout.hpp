#pragma once

#include <optional>

#include "tui/canvas.hpp"

namespace schedwhy::tui {

enum class Pane { cores, threads, stalls };

// A pane that is not shown has no height.
struct Layout {
  Band cores;
  Band threads;
  Band stalls;
};

// Shares out the rows. One pane has them all if it is `alone`, or if they are too few for three.
Layout lay_out(Band room, int cores_want, int threads_want, Pane focus, bool alone);

}  // namespace schedwhy::tui
