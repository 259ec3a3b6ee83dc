#pragma once

#include "render/terminal.hpp"
#include "table/table.hpp"

namespace schedwhy {

// Writes aligned columns. To fit the terminal, it drops spare columns and cuts the widest text.
class TextTable : public TableSink {
 public:
  // A measured table holds its rows back until it knows their widths. A very long one is written in blocks,
  // and its columns can widen from one block to the next.
  // A streamed table takes its widths from the columns and writes each row at once.
  enum class Mode { measured, streamed };

  TextTable(Output& out, const Terminal& terminal, Nanos origin, Mode mode = Mode::measured)
      : out_(out), terminal_(terminal), origin_(origin), mode_(mode) {}

  bool wants(const ColumnSpec& spec) const override { return !spec.heading.empty(); }
  void begin(std::vector<ColumnSpec> specs) override;
  void row(std::span<const Value> values) override;
  void end() override;

 private:
  void write_held_rows(bool are_all);
  void write_heading();
  void write_line(const std::vector<std::string>& cells, Ink ink);

  Output& out_;
  Terminal terminal_;
  Nanos origin_;
  Mode mode_;
  std::vector<ColumnSpec> specs_;
  std::vector<std::size_t> widths_;  // 0 for a column that is left out
  std::vector<std::vector<std::string>> rows_;
  std::size_t held_bytes_ = 0;
  std::vector<std::size_t> needed_widths_;  // before they are fitted to the terminal
  bool has_begun_writing_ = false;
};

// The number of spaces between two columns.
constexpr std::size_t kGutter = 2;
// Narrows the widths until the columns fit, if they can. A width of 0 is a column that is left out.
void fit_columns(const std::vector<ColumnSpec>& specs, std::vector<std::size_t>& widths, std::size_t room);

// Returns printable text for a value. Instants count from `origin`.
std::string to_text(const Value& value, Nanos origin);

}  // namespace schedwhy
