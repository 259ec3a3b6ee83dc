#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "decode/reports.hpp"

namespace schedwhy::imports::text {

// A row of the list of threads that systrace takes with ps.
struct ListedThread {
  Tid pid = 0;
  Tid tid = 0;
  std::string_view name;
};

std::optional<ListedThread> parse_listed_thread(std::string_view line);

// Finds the trace in the HTML page that Android's systrace writes: a viewer, then a script for each source.
class SystracePage {
 public:
  enum class Part : std::uint8_t { other, trace, threads };

  static bool starts_at(std::string_view line);

  // Call this for each line in order. It removes the HTML and JavaScript around the line, and says which part
  // the line belongs to.
  Part unwrap(std::string_view& line);
  // Whether the trace has begun, and not yet ended.
  bool is_in_trace() const { return place_ == Place::trace || place_ == Place::quoted_trace; }

 private:
  enum class Place : std::uint8_t { outside, script_start, trace, quoted_trace, processes, threads };

  Place place_ = Place::outside;
};

}  // namespace schedwhy::imports::text
