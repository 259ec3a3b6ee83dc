#pragma once

#include "analysis/totals/counts.hpp"

namespace schedwhy {

// What perf prints after the "#".
struct Derived {
  double value = 0;
  int decimals = 3;
  std::string unit;  // starts with "%" for a percentage
};

// Nothing if a figure that it needs is missing.
std::optional<Derived> derive(const std::vector<CountedEvent>& events, const CountRow& row, std::size_t event,
                              double elapsed);

// "counted", "not supported".
std::string_view status_name(Figure::Status status);

}  // namespace schedwhy
