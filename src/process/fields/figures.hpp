#pragma once

#include "process/field.hpp"

// Numbers as procps prints them.

namespace schedwhy::process::figure {

// These format a Count of bytes.
std::string kibibytes(const Cell& cell);
std::string pages(const Cell& cell);
std::string scaled_memory(const Cell& cell);  // "14888", or where that is too wide "1.2g"

// These format a Ratio.
std::string cut_to_tenths(const Cell& cell);      // "8.4", "120"
std::string rounded_to_tenths(const Cell& cell);  // "8.5", "120.0", or where that is too wide "1200"

// These format a Duration.
std::string seconds(const Cell& cell);
std::string milliseconds(const Cell& cell);     // "1.064666"
std::string hours_clock(const Cell& cell);      // "[DD-]HH:MM:SS"
std::string shortest_clock(const Cell& cell);   // "[[DD-]HH:]MM:SS"
std::string minutes_clock(const Cell& cell);    // "M:SS"
std::string clock_that_fits(const Cell& cell);  // "M:SS.hh", "M:SS", "H,MM", "12d"

// These format an Instant that counts from 1970.
std::string full_date(const Cell& cell);         // "Fri Dec 25 18:42:49 2026"
std::string time_day_or_year(const Cell& cell);  // "18:42", "Dec24", "2025"
std::string minute_or_day(const Cell& cell);     // "18:42", "Dec 24"
std::string second_or_day(const Cell& cell);     // "18:42:49", "Dec 24"

}  // namespace schedwhy::process::figure
