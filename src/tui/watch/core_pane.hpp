#pragma once

#include "tui/watch/drawing.hpp"

namespace schedwhy::tui {

// Draws a lane for each core, and a legend of the threads in them. Where the lanes do not fit, a chart has
// every core's load.
class CorePane {
 public:
  Scroller scroller;

  // The loads change only here, so that they stand still long enough to be read.
  void refresh(const TraceOutline& trace, const SlotTotals& slots, const CpuSet& only);
  // The height includes the rule and one row of legend.
  int wanted_height() const { return cpus_.empty() ? 0 : static_cast<int>(cpus_.size()) + 2; }

  // Call it before `draw`. It returns the threads that will be on screen.
  std::vector<BadgeRequest> arrange(const SlotTotals& slots, Band band, int chart_width);
  void draw(const DrawContext& context, Band band, bool focused) const;
  std::vector<Paragraph> whole_legend(const TraceOutline& trace, const ThreadBadges& badges) const;

 private:
  void draw_chart(const DrawContext& context, int top) const;
  void draw_lane(const DrawContext& context, int row, int place) const;
  void draw_legend(const DrawContext& context, Band band) const;

  std::vector<CpuId> cpus_;
  std::vector<CoreSlot> loads_;
  std::vector<std::vector<CoreSlot>> lanes_;  // of the cores on screen
  std::vector<ThreadId> legend_;              // in those lanes, the most prominent first
  int chart_columns_ = 0;
  int chart_height_ = 0;
};

}  // namespace schedwhy::tui
