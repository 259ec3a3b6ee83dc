#pragma once

#include "process/column.hpp"

namespace schedwhy::process {

// Lines as procps lays them out. Each column has a fixed place. A number that is too wide pushes the next
// ones to the right until their padding has made up for it. Text in the last column has the rest of the line.
class LineLayout {
 public:
  enum class Cut { silently, with_plus };

  LineLayout(TaskColumns columns, Host& host, std::size_t line_width, Cut cut);

  const TaskColumns& columns() const { return columns_; }
  // Where a column starts. One past the last gives the width of them all, plus one.
  int start_of(std::size_t column) const { return starts_[column]; }
  bool has_headings() const;
  std::string headings() const;
  std::string line(const Task& task, std::string_view before_command = {}) const;

 private:
  struct PartialLine {
    std::string line;
    int at = 0;
  };
  void append(PartialLine& out, std::size_t column, std::string text, bool may_cut) const;

  TaskColumns columns_;
  Host& host_;
  int line_width_;
  Cut cut_;
  std::vector<int> starts_;
};

// Returns the smallest width that the columns fit in, if text in the last one may be cut to `shortest_text`.
std::size_t least_width(const TaskColumns& columns, Host& host, int shortest_text);

}  // namespace schedwhy::process
