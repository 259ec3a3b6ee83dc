#pragma once

#include "query/browse/browsable_trace.hpp"
#include "tui/watch/thread_badges.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

constexpr Style kStallStyle{.colour = Colour::red, .bold = true, .filled = true};
constexpr Style kAlarm{.colour = Colour::red, .bold = true};
constexpr Style kCaution{.colour = Colour::yellow};

// What the panes need to draw one frame.
struct DrawContext {
  Canvas& canvas;
  const TraceOutline& trace;
  const SlotTotals& slots;
  const LoopLog& loops;
  const ThreadBadges& badges;
  int left = 0;      // where the lanes begin. They run to the right edge
  int scrolled = 0;  // by how many columns, since the frame before

  void end_lane(int row) const {
    if (scrolled > 0) canvas.note_shift({row, left, scrolled});
  }
  Cell badge(ThreadId id) const {
    return {static_cast<char32_t>(badges.letter(id)), {.colour = badges.colour(id), .filled = true}};
  }
};

struct KeyEntry {
  Cell symbol;
  std::string_view meaning;
};
// Writes on a pane's rule what its symbols mean. It stops at the first entry that does not fit the room.
void draw_key(Canvas& canvas, int row, std::pair<int, int> room, const std::vector<KeyEntry>& entries);

// Returns a bar that is as high as the share. Even a share of 0 has the lowest bar.
char32_t bar(const Canvas& canvas, Nanos part, Nanos whole);

// The ruler counts seconds from the trace's start, and has a mark over each stall.
void draw_ruler(const DrawContext& context, int row, const LoggedStalls& stalls,
                std::optional<TimeRange> selected);

}  // namespace schedwhy::tui
