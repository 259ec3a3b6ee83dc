#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"

// These functions format numbers for people to read.

namespace schedwhy {

std::string format_seconds(Nanos time, int decimals);          // "7.412", cut rather than rounded
std::string format_percent(double part, double whole);         // "8.4%"; "0.0%" and "100%" only when exact
std::string format_count(std::int64_t count);                  // "181,204"
std::string format_bytes(std::uint64_t bytes);                 // "1.1 MB"
std::string bar_of(std::int64_t count, std::int64_t tallest);  // "####", for a histogram
// "1 core", "4 cores". The plural is the noun plus "s" unless it is given.
std::string format_quantity(std::int64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace schedwhy
