#pragma once

#include "tui/held_output.hpp"
#include "tui/screen.hpp"
#include "tui/watch/core_pane.hpp"
#include "tui/watch/finding_pane.hpp"
#include "tui/watch/layout.hpp"
#include "tui/watch/savable_capture.hpp"
#include "tui/watch/stall_pane.hpp"
#include "tui/watch/thread_pane.hpp"
#include "tui/watch/viewport.hpp"

namespace schedwhy::tui {

// The screen of `watch`, for a capture and for a file alike.
class WatchView {
 public:
  struct Options {
    std::string subject = {};
    CpuSet cpus = {};  // empty for all
    std::string filter = {};
    bool all = false;
    std::optional<TimeRange> window = {};  // what to show first
    const HeldOutput* output = nullptr;
  };

  WatchView(SavableCapture& capture, Options options);
  WatchView(BrowsableFile& file, Options options);

  void press(Key key);
  Result<> show_on(Screen& screen);
  // The message stays on the last row until the next key.
  void tell(std::string message, Style style = kCaution) {
    message_ = {std::move(message), style};
    stale_ = true;
  }

  // Call it if the view stays open after its capture has ended.
  void note_end();

  bool closed() const { return closed_; }
  // Whether the user is reading something, so that the view should not close by itself.
  bool in_use() const { return page_ || prompt_ || browsed_.mode() == BrowsableTrace::Mode::paused; }
  // Whether another frame would show more, even with no new key or event.
  bool unfinished() const { return unfinished_; }
  // The longest stalls, a line for each.
  std::vector<std::string> worst_stalls(std::size_t count);

 private:
  WatchView(BrowsableTrace& browsed, Options options);

  bool moving() const { return browsed_.mode() == BrowsableTrace::Mode::live; }
  Result<> draw(Canvas& canvas);
  void refresh_panes(SlotTotals& slots);
  void draw_panes(Canvas& canvas, const SlotTotals& slots, Band room);
  void draw_footer(Canvas& canvas) const;

  bool press_in_time(Key key);
  void press_in_pane(Key key);
  void press_in_prompt(Key key);
  void set_paused(bool paused);
  void move_focus(int by);
  // The time of the selected finding if that pane has the focus, and otherwise of the selected stall.
  std::optional<TimeRange> selected_range() const;
  // The stall that Enter and z are about, or null.
  const LoggedStall* choose_stall();
  void explain();
  void zoom_to_selection();
  void show_output();
  void save(const std::string& path);

  BrowsableTrace& browsed_;
  SavableCapture* capture_ = nullptr;  // null for a file
  Options options_;
  Viewport viewport_;
  ThreadChoice choice_;
  ThreadBadges badges_;
  FindingPane findings_;
  CorePane cores_;
  ThreadPane threads_;
  StallPane stalls_;
  Pane focus_ = Pane::stalls;
  bool alone_ = false;  // the focused pane has the whole screen

  std::optional<Page> page_;
  std::optional<Prompt> prompt_;
  bool prompt_is_filter_ = false;
  bool wants_help_ = false;
  std::optional<Paragraph> message_;

  SlotGrid drawn_grid_;
  bool stale_ = true;  // a key has changed what the panes should hold
  Nanos next_figures_ = 0;
  Nanos next_stalls_ = 0;
  std::uint64_t stalls_version_ = 0;
  bool unfinished_ = false;
  bool closed_ = false;
};

}  // namespace schedwhy::tui
