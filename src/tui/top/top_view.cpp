#include "tui/top/top_view.hpp"

#include <fmt/format.h>

#include "process/line_layout.hpp"
#include "process/summary_lines.hpp"
#include "render/terminal.hpp"

namespace schedwhy::tui {
namespace {

std::string filters_in(const process::TopSettings& settings) {
  std::vector<std::string> parts;
  if (!settings.filter.empty()) parts.push_back("'" + settings.filter + "'");
  if (settings.user) parts.push_back("user " + settings.user->text);
  if (!settings.pids.empty()) parts.emplace_back("chosen pids");
  if (settings.hide_idle) parts.emplace_back("not idle");
  return parts.empty() ? "" : fmt::format("Only {}; = shows all", fmt::join(parts, ", "));
}

}  // namespace

Result<> TopView::refresh() {
  TRY(monitor_.refresh());
  find_selected();
  return Ok{};
}

void TopView::find_selected() {
  const process::Rows& rows = monitor_.rows();
  scroller_.fit(static_cast<int>(rows.size()), scroller_.height());
  const auto found =
      std::ranges::find_if(rows, [&](const process::Task* task) { return task->tid == selected_tid_; });
  if (found != rows.end()) scroller_.select(static_cast<int>(found - rows.begin()));
}

void TopView::draw(Canvas& canvas) {
  if (help_) return help_->draw(canvas, {0, canvas.height()});
  if (chooser_) return chooser_->draw(canvas);
  const int top = draw_summary(canvas);
  const std::vector<std::string> message = wrap(message_, std::max(canvas.width(), 1));
  const int footer = message_.empty() ? 1 : static_cast<int>(message.size());
  draw_tasks(canvas, {top, canvas.height() - top - footer});
  if (prompt_) return prompt_->draw(canvas);
  if (!message_.empty()) {
    for (int i = 0; i < footer; ++i)
      canvas.write(canvas.height() - footer + i, 0, message[i], {.colour = Colour::yellow});
    return;
  }
  static constexpr KeyHint kHints[] = {{"h", "help"},  {"q", "quit"},   {"Enter", "watch it"},
                                       {"<>", "sort"}, {"/", "filter"}, {"H", "threads"},
                                       {"1", "cores"}, {"f", "columns"}};
  draw_hints(canvas, kHints);
}

int TopView::draw_summary(Canvas& canvas) const {
  constexpr int kRowsForTheRest = 10;
  const process::SummaryLines summary = process::SummaryLines::of(monitor_);
  int row = 0;
  for (const std::string& line : summary.above) canvas.write(row++, 0, line);
  // The cores stand side by side where there is room, and the last are left out where there is none.
  const int each = width_of(summary.cpus.front()) + 1;
  const int across = std::max((canvas.width() + 1) / each, 1);
  const int room = across * std::max(canvas.height() - kRowsForTheRest, 1);
  const int count = static_cast<int>(summary.cpus.size());
  const int shown = count <= room ? count : room - 1;
  for (int i = 0; i < shown; ++i) canvas.write(row + i / across, i % across * each, summary.cpus[i]);
  if (shown < count)
    canvas.write(row + shown / across, shown % across * each,
                 fmt::format("{} more cores do not fit", count - shown), kDim);
  row += (std::min(count, room) + across - 1) / across;
  for (const std::string& line : summary.below) canvas.write(row++, 0, line);
  return row;
}

process::TaskColumns TopView::columns_that_fit(int width) const {
  process::TaskColumns columns = monitor_.columns();
  const auto drop_until_fit = [&](std::string_view names, int shortest_command) {
    for (const process::TaskColumn& spare : process::columns_named(names)) {
      if (std::cmp_less_equal(process::least_width(columns, monitor_.host, shortest_command), width)) break;
      if (spare.field != monitor_.settings.order.field && columns.size() > 1)
        std::erase_if(columns,
                      [&](const process::TaskColumn& column) { return column.field == spare.field; });
    }
  };
  // Our own columns go first. Those of procps stay as long as its top would show them.
  constexpr int kRoomyCommand = 12, kShortestCommand = 7;
  drop_until_fit("MIG/s,PRE/s,CORES,%QUEUED", kRoomyCommand);
  drop_until_fit("SHR,VIRT,PR,%MEM,NI,TIME+,RES,USER", kShortestCommand);
  return columns;
}

void TopView::draw_tasks(Canvas& canvas, Band band) {
  const process::Rows& rows = monitor_.rows();
  scroller_.fit(static_cast<int>(rows.size()), band.height - 2);
  drawn_ = columns_that_fit(canvas.width());
  const process::LineLayout layout(drawn_, monitor_.host, canvas.width(),
                                   process::LineLayout::Cut::with_plus);

  const std::size_t hidden = monitor_.settings.columns.size() - drawn_.size();
  canvas.write(band.top, 0, filters_in(monitor_.settings), {.colour = Colour::yellow});
  canvas.write_right(band.top, canvas.width(),
                     (hidden > 0 ? fmt::format("{} more if wider  ", hidden) : "") + scroller_.position(),
                     kDim);
  canvas.write(band.top + 1, 0, layout.headings(), kBold);
  for (std::size_t i = 0; i < drawn_.size(); ++i) {
    if (drawn_[i].field != monitor_.settings.order.field) continue;
    for (int at = layout.start_of(i); at < std::min(layout.start_of(i + 1) - 1, canvas.width()); ++at) {
      if (band.top + 1 < canvas.height())
        canvas.put(band.top + 1, at, {canvas.at(band.top + 1, at).code, kAccent});
    }
  }
  for (int i = scroller_.first(); i < scroller_.end(); ++i) {
    const int row = band.top + 2 + i - scroller_.first();
    const Style style = i == scroller_.selected() ? kSelected : rows[i]->stat.state == 'R' ? kBold : Style{};
    if (style == kSelected) canvas.fill(row, 0, canvas.width(), {' ', style});
    canvas.write(row, 0, layout.line(*rows[i]), style);
  }
}

}  // namespace schedwhy::tui
