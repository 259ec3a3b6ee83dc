#pragma once

#include "tui/watch/lettering.hpp"
#include "tui/watch/loop_log.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

constexpr Style kStallStyle{.colour = Colour::red, .bold = true, .filled = true};
constexpr Style kAlarm{.colour = Colour::red, .bold = true};
constexpr Style kCaution{.colour = Colour::yellow};

// What the panes of one frame share.
struct Scene {
  Canvas& canvas;
  const TraceOutline& trace;
  const Picture& picture;
  const LoopLog& loops;
  const Lettering& lettering;
  int left = 0;      // where the lanes begin. They run to the right edge
  int scrolled = 0;  // by how many columns, since the frame before

  void end_lane(int row) const {
    if (scrolled > 0) canvas.note_shift({row, left, scrolled});
  }
  Cell badge(ThreadId id) const {
    return {static_cast<char32_t>(lettering.letter(id)), {.colour = lettering.colour(id), .filled = true}};
  }
};

struct KeyEntry {
  Cell symbol;
  std::string_view meaning;
};
// What the symbols of a pane mean, on its rule: as many as fit between two columns.
void draw_key(Canvas& canvas, int row, std::pair<int, int> room, const std::vector<KeyEntry>& entries);

// A bar as high as the share, and never empty.
char32_t bar(const Canvas& canvas, Nanos part, Nanos whole);

// Seconds from the trace's start, with a mark over each stall.
void draw_ruler(const Scene& scene, int row, const FeedItems& stalls, const FeedItem* selected);

}  // namespace schedwhy::tui
