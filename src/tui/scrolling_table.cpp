#include "tui/scrolling_table.hpp"

#include "render/text_table.hpp"

namespace schedwhy::tui {

void CanvasTable::begin(std::vector<ColumnSpec> specs) {
  specs_ = std::move(specs);
  lines_.emplace_back();
  for (const ColumnSpec& spec : specs_) lines_.back().emplace_back(spec.heading);
}

void CanvasTable::row(std::span<const Value> values) {
  lines_.emplace_back();
  for (const Value& value : values) lines_.back().push_back(to_text(value, origin_));
}

void CanvasTable::end() {
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    int width = specs_[i].width;
    for (const auto& line : lines_) width = std::max(width, width_of(line[i]));
    widths.push_back(width);
  }
  fit_columns(specs_, widths, std::max(canvas_.width() - left_, 0));

  for (int place = 0; place < std::min(static_cast<int>(lines_.size()), band_.height); ++place) {
    const int row = band_.top + place;
    const Style style = place == 0 ? kBold : place - 1 == highlighted_ ? kSelected : Style{};
    if (style == kSelected) canvas_.fill(row, left_, canvas_.width(), {' ', style});
    int column = left_;
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      if (widths[i] == 0) continue;
      const int end = column + static_cast<int>(widths[i]);
      if (specs_[i].left) {
        canvas_.write(row, column, lines_[place][i], style, end);
      } else if (end <= canvas_.width()) {  // a number is never cut
        canvas_.write_right(row, end, lines_[place][i], style);
      }
      column = end + static_cast<int>(kGutter);
    }
  }
}

}  // namespace schedwhy::tui
