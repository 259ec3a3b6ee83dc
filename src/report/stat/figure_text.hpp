#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "query/stat/derived.hpp"

namespace schedwhy {

// "counted", "not supported".
std::string_view status_name(Figure::Status status);

// Whole sentences, or nothing if there is no caveat.
std::string caveat_text(const Caveat& caveat);

// A derived figure in the unit that perf stat gives it.
struct DerivedText {
  static std::optional<DerivedText> of(const std::optional<Derived>& derived);

  // "insn per cycle", "% of all branches".
  std::string full_unit() const { return is_percent ? "% " + unit : unit; }

  double value = 0;
  int decimals = 3;
  std::string unit;  // without the percent sign
  bool is_percent = false;
};

}  // namespace schedwhy
