#pragma once

#include "process/task.hpp"

namespace schedwhy::process {

// Returns false for text that is no `stat` file.
bool parse_stat(std::string_view text, Stat& stat);
Memory parse_statm(std::string_view text);
Status parse_status(std::string_view text);

// Removes a number and the blanks before it from the start of the text, and returns it. A missing number is
// 0.
std::int64_t take_number(std::string_view& text);

// Does the same and multiplies by `unit`. The result is clamped so that two of them can be added without
// overflow.
std::int64_t take_amount(std::string_view& text, std::int64_t unit);

std::int64_t page_bytes();

}  // namespace schedwhy::process
