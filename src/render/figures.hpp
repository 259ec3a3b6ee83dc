#pragma once

#include <string>

#include "base/quantities.hpp"
#include "base/time.hpp"

// These functions format numbers for people to read.

namespace schedwhy {

std::string format_seconds(Nanos time, int decimals);          // "7.412", cut rather than rounded
std::string format_percent(double part, double whole);         // "8.4%"; "0.0%" and "100%" only when exact
std::string bar_of(std::int64_t count, std::int64_t tallest);  // "####", for a histogram

}  // namespace schedwhy
