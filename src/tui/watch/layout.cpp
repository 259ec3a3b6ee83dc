#include "tui/watch/layout.hpp"

#include <algorithm>

namespace schedwhy::tui {
namespace {

Layout lay_out_alone(Band room, Pane pane) {
  Layout layout;
  if (pane == Pane::findings) {
    layout.findings = room;
    return layout;
  }
  layout.ruler = room.top;
  (pane == Pane::cores     ? layout.cores
   : pane == Pane::threads ? layout.threads
                           : layout.stalls) = {room.top + 1, room.height - 1};
  return layout;
}

}  // namespace

Layout lay_out(Band room, WantedHeights want, Pane focus, bool alone) {
  // The list of stalls grows beyond this only when the other panes have all that they want.
  constexpr int kRoomyStalls = 12;
  // From this height on, there is always room for blank rows and a longer legend.
  constexpr int kTallRoom = 27;
  constexpr int kRuler = 1;
  // Each pane starts with the least that is of any use.
  int findings = std::min(want.findings, 2);
  int cores = std::min(want.cores, 4);
  int threads = 4;
  int stalls = 3;
  int left = room.height - findings - kRuler - cores - threads - stalls;
  if (alone || left < 0) return lay_out_alone(room, focus);

  // Where rows are plenty, a blank one sets the panes apart.
  const int unmet = want.findings - findings + want.cores - cores + want.threads - threads;
  const int gap = room.height >= kTallRoom || left >= unmet + kRoomyStalls / 2 ? 1 : 0;
  const int findings_gap = findings > 0 ? gap : 0;
  const int cores_gap = cores > 0 ? gap : 0;
  left -= findings_gap + cores_gap + gap;
  const auto grow = [&left](int& height, int wanted, int by) {
    if (height >= wanted || left < by) return;
    height += by;
    left -= by;
  };
  for (int round = 0, before = -1; left != before; ++round) {
    before = left;
    grow(findings, want.findings, 1);
    grow(cores, want.cores, 1);
    grow(cores, want.cores, 1);
    grow(threads, want.threads, 2);  // a lane and a row of the table
    if (round % 2 == 0) grow(stalls, kRoomyStalls, 1);
  }
  // The legend of the cores gets a second row if the stalls can spare one.
  if (cores > 0 && room.height >= kTallRoom && stalls + left > kRoomyStalls / 2) grow(cores, cores + 1, 1);
  const int ruler = room.top + findings + findings_gap;
  const int threads_top = ruler + kRuler + cores + cores_gap;
  return {{room.top, findings},
          ruler,
          {ruler + kRuler, cores},
          {threads_top, threads},
          {threads_top + threads + gap, stalls + left}};
}

}  // namespace schedwhy::tui
