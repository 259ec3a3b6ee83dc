#pragma once

#include <optional>

#include "table/table.hpp"
#include "tui/canvas.hpp"
#include "tui/scroller.hpp"

namespace schedwhy::tui {

// Draws a heading and the rows that it is given. A column is at least as wide as its spec says, so that
// figures that change do not shake the table.
class CanvasTable final : public TableSink {
 public:
  // `highlighted` counts from the first row that is given.
  CanvasTable(Canvas& canvas, Band band, int left, std::optional<int> highlighted, Nanos origin)
      : canvas_(canvas), band_(band), left_(left), highlighted_(highlighted), origin_(origin) {}

  bool wants(const ColumnSpec& spec) const override { return !spec.heading.empty(); }
  void begin(std::vector<ColumnSpec> specs) override;
  void row(std::span<const Value> values) override;
  void end() override;

 private:
  Canvas& canvas_;
  Band band_;
  int left_;
  std::optional<int> highlighted_;
  Nanos origin_;
  std::vector<ColumnSpec> specs_;
  std::vector<std::vector<std::string>> lines_;  // the heading first
};

// Only the rows on screen are formatted, so the list may be long.
template <class Row>
void draw_table(Canvas& canvas, Band band, int left, Columns<Row> columns, const std::vector<Row>& rows,
                const Scroller& scroller, bool focused, Nanos origin = 0) {
  const std::optional<int> highlighted =
      focused ? std::optional(scroller.selected() - scroller.first()) : std::nullopt;
  write_table(std::move(columns),
              std::span(rows).subspan(scroller.first(), scroller.end() - scroller.first()),
              CanvasTable(canvas, band, left, highlighted, origin));
}

}  // namespace schedwhy::tui
