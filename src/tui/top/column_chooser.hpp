#pragma once

#include "process/monitor.hpp"
#include "tui/canvas.hpp"
#include "tui/scroller.hpp"

namespace schedwhy::tui {

// The list of all columns, in which the user shows, hides, moves and sorts by them.
class ColumnChooser {
 public:
  explicit ColumnChooser(process::TopSettings& settings);

  // Changes the settings at once. Returns whether it stays open.
  bool press(Key key);
  void draw(Canvas& canvas);

 private:
  struct Entry {
    process::TaskColumn column;
    bool shown;
  };

  void move_selected(int by);

  process::TopSettings& settings_;
  std::vector<Entry> entries_;
  Scroller scroller_;
};

}  // namespace schedwhy::tui
