#pragma once

#include <algorithm>
#include <string>

#include "tui/keys.hpp"

namespace schedwhy::tui {

// A selected row in a list, and the part of the list that is on screen.
class Scroller {
 public:
  int selected() const { return selected_; }
  int first() const { return first_; }
  int height() const { return height_; }
  int end() const { return std::min(first_ + height_, count_); }

  void fit(int count, int height) {
    count_ = count;
    height_ = std::max(height, 0);
    select(selected_);
  }
  void select(int row) {
    selected_ = std::max(std::min(row, count_ - 1), 0);
    first_ = std::clamp(first_, selected_ - std::max(height_, 1) + 1, selected_);
    first_ = std::max(std::min(first_, count_ - height_), 0);
  }

  // Each returns whether the key was one that moves. The second is for a list with no selection.
  bool move_selection(Key key) {
    select(selected_ + distance(key));
    return distance(key) != 0;
  }
  bool scroll(Key key) {
    select(distance(key) < 0 ? first_ + distance(key) : end() - 1 + distance(key));
    return distance(key) != 0;
  }

  // Returns a text like "5-12 of 128", or nothing if all rows are shown.
  std::string position() const {
    if (count_ <= height_ || height_ == 0) return {};
    return std::to_string(first_ + 1) + "-" + std::to_string(end()) + " of " + std::to_string(count_);
  }

 private:
  int distance(Key key) const {
    const int page = std::max(height_, 1);
    if (key == key::kUp || key == 'k') return -1;
    if (key == key::kDown || key == 'j') return 1;
    return key == key::kPageUp ? -page : key == key::kPageDown ? page : 0;
  }

  int count_ = 0;
  int height_ = 0;
  int first_ = 0;
  int selected_ = 0;
};

}  // namespace schedwhy::tui
