#pragma once

#include "process/column.hpp"
#include "process/process_table.hpp"

namespace schedwhy::process {

struct SortKey {
  const Field* field;
  bool descending;
};

// Equal rows keep their order. An unknown value sorts as the smallest.
void sort_rows(Rows& rows, std::span<const SortKey> keys, Host& host);

enum class TreeStyle { indented, lines };

// Puts each process below its parent, and siblings in the order that they had. Returns what to write before
// each row's command.
std::vector<std::string> arrange_as_tree(Rows& rows, TreeStyle style);

}  // namespace schedwhy::process
