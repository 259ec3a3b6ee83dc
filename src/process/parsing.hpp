#pragma once

#include "process/task.hpp"

namespace schedwhy::process {

// Returns false for text that is no `stat` file.
bool parse_stat(std::string_view text, Stat& stat);
Memory parse_statm(std::string_view text);
Status parse_status(std::string_view text);

// Takes a number, and the blanks before it, off the text. A number that is missing is 0.
std::int64_t take_number(std::string_view& text);

// The same times `unit`, kept small enough that two can be added.
std::int64_t take_amount(std::string_view& text, std::int64_t unit);

std::int64_t page_bytes();

}  // namespace schedwhy::process
