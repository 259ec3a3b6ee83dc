#include "tui/top/column_chooser.hpp"

#include <fmt/core.h>

#include "tui/widgets.hpp"

namespace schedwhy::tui {

ColumnChooser::ColumnChooser(process::TopSettings& settings) : settings_(settings) {
  for (const process::TaskColumn& column : settings.columns) entries_.push_back({column, true});
  // These come before the command's column, so that the command still gets the rest of the line.
  auto place = entries_.end() - (settings.columns.back().is_command() ? 1 : 0);
  for (const process::TaskColumn& column : process::top_columns()) {
    if (std::ranges::count(settings.columns, column.field, &process::TaskColumn::field) == 0)
      place = entries_.insert(place, {column, false}) + 1;
  }
  scroller_.fit(static_cast<int>(entries_.size()), 1);
}

void ColumnChooser::move_selected(int by) {
  const int from = scroller_.selected();
  scroller_.select(from + by);
  std::swap(entries_[from], entries_[scroller_.selected()]);
}

bool ColumnChooser::press(Key key) {
  if (key == 'q' || key == 'f' || key == key::kEscape || key == key::kEnter) return false;
  Entry& entry = entries_[scroller_.selected()];
  if (key == ' ' || key == 'd') entry.shown = !entry.shown || settings_.columns.size() == 1;
  if (key == 's') settings_.order.field = entry.column.field;
  if (key == key::kLeft || key == key::kRight) move_selected(key == key::kLeft ? -1 : 1);
  scroller_.move_selection(key);
  settings_.columns.clear();
  for (const Entry& each : entries_) {
    if (each.shown) settings_.columns.push_back(each.column);
  }
  return true;
}

void ColumnChooser::draw(Canvas& canvas) {
  scroller_.fit(static_cast<int>(entries_.size()), canvas.height() - 2);
  draw_rule(canvas, 0, "Columns", scroller_.position(), true);
  for (int i = scroller_.first(); i < scroller_.end(); ++i) {
    const auto& [column, shown] = entries_[i];
    const Style style = i == scroller_.selected() ? kSelected : shown ? kBold : Style{};
    const int row = 1 + i - scroller_.first();
    canvas.fill(row, 0, canvas.width(), {' ', style});
    canvas.write(row, 0,
                 fmt::format("[{}] {:12} {}{}", shown ? 'x' : ' ', process::name_of(column),
                             column.field == settings_.order.field ? "(sorts) " : "", column.field->meaning),
                 style, canvas.width());
  }
  static constexpr KeyHint kHints[] = {
      {"Space", "show or hide"}, {"s", "sort by it"}, {"←→", "move it"}, {"q", "back"}};
  draw_hints(canvas, kHints);
}

}  // namespace schedwhy::tui
