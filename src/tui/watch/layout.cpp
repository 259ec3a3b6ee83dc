#include "tui/watch/layout.hpp"

#include <algorithm>

namespace schedwhy::tui {

Layout lay_out(Band room, int cores_want, int threads_want, Pane focus, bool alone) {
  constexpr int kRoomyFeed = 12;
  int cores = std::min(cores_want, 4);
  int threads = 4;
  int stalls = 3;
  int left = room.height - cores - threads - stalls;
  if (alone || left < 0) {
    Layout layout;
    (focus == Pane::cores ? layout.cores : focus == Pane::threads ? layout.threads : layout.stalls) = room;
    return layout;
  }

  // Where rows are plenty, a blank one sets the panes apart.
  const int gap = room.height >= 26 || left >= cores_want - cores + threads_want - threads + 6 ? 1 : 0;
  const int first_gap = cores > 0 ? gap : 0;
  left -= first_gap + gap;
  const auto grow = [&left](int& height, int want, int by) {
    if (height >= want || left < by) return false;
    height += by;
    left -= by;
    return true;
  };
  for (int round = 0, before = -1; left != before; ++round) {
    before = left;
    grow(cores, cores_want, 1);
    grow(cores, cores_want, 1);
    grow(threads, threads_want, 2);  // a lane and a row of the table
    if (round % 2 == 0) grow(stalls, kRoomyFeed, 1);
  }
  // A second row for the legend.
  if (cores > 0 && room.height >= 26 && stalls + left > kRoomyFeed / 2) grow(cores, cores + 1, 1);
  const int threads_top = room.top + cores + first_gap;
  return {{room.top, cores}, {threads_top, threads}, {threads_top + threads + gap, stalls + left}};
}

}  // namespace schedwhy::tui
