#include "process/line_layout.hpp"

#include "render/escape.hpp"

namespace schedwhy::process {
namespace {

int columns_taken(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
  return static_cast<int>(is_ascii ? text.size() : display_width(text));
}

void cut_text(std::string& text, int width) {
  constexpr std::string_view kEllipsis = "…";
  if (columns_taken(text) <= width) return;
  text = shorten(text + "  ", width + 1);
  text.resize(text.size() - kEllipsis.size());
}

}  // namespace

LineLayout::LineLayout(TaskColumns columns, Host& host, std::size_t line_width, Cut cut)
    : columns_(std::move(columns)),
      host_(host),
      line_width_(static_cast<int>(line_width)),
      cut_(cut),
      starts_{0} {
  for (TaskColumn& column : columns_) {
    column.width = column.width_on(host);
    starts_.push_back(starts_.back() + column.width + 1);
  }
}

bool LineLayout::has_headings() const {
  return std::ranges::any_of(columns_, [](const TaskColumn& column) { return !column.heading.empty(); });
}

std::string LineLayout::headings() const {
  PartialLine out;
  for (std::size_t i = 0; i < columns_.size(); ++i) append(out, i, columns_[i].heading, false);
  return std::move(out.line);
}

std::string LineLayout::line(const Task& task, std::string_view before_command) const {
  PartialLine out;
  out.line.reserve(starts_.back());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::string text = columns_[i].text({task, host_});
    if (!before_command.empty() && columns_[i].is_command()) text.insert(0, before_command);
    append(out, i, std::move(text), true);
  }
  return std::move(out.line);
}

void LineLayout::append(PartialLine& out, std::size_t column, std::string text, bool may_cut) const {
  const Align align = columns_[column].form->align;
  const int width = columns_[column].width;
  const int earliest = column == 0 ? 0 : out.at + 1;
  int taken = columns_taken(text);
  const int start =
      std::max(starts_[column] + (align == Align::right ? std::max(width - taken, 0) : 0), earliest);
  const int room = column + 1 < columns_.size() ? width : std::max(line_width_ - start, 1);
  if (may_cut && taken > room && (align == Align::text || align == Align::account)) {
    const bool marked = cut_ == Cut::with_plus || align == Align::account;
    cut_text(text, marked ? room - 1 : room);
    if (marked) text += '+';
    taken = columns_taken(text);
  }
  out.line.append(start - out.at, ' ').append(text);
  out.at = start + taken;
}

std::size_t least_width(const TaskColumns& columns, Host& host, int shortest_text) {
  std::size_t total = 0;
  for (const TaskColumn& column : columns) {
    const bool is_last = &column == &columns.back();
    const int width = column.width_on(host);
    total += !is_last                            ? width + 1
             : column.form->align == Align::text ? std::min(width, shortest_text)
                                                 : width;
  }
  return total;
}

}  // namespace schedwhy::process
