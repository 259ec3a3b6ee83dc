#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/result.hpp"

namespace schedwhy {

// A point on the trace's clock, or a length of time. Points are never negative.
using Nanos = std::int64_t;

constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;
// This is later than any event, and small enough that two times add up without overflow.
constexpr Nanos kEndOfTime = (Nanos{1} << 62) - 1;

constexpr double in_seconds(Nanos time) { return static_cast<double>(time) / kSecond; }

// A range that includes `start` and excludes `end`.
struct TimeRange {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return end - start; }
  bool contains(Nanos time) const { return time >= start && time < end; }
  Nanos clamp(Nanos time) const { return std::min(std::max(time, start), end); }
  TimeRange clip(Nanos from, Nanos to) const { return {clamp(from), clamp(to)}; }
  bool operator==(const TimeRange&) const = default;
};

Nanos monotonic_now();

// Parses a time like "1.5s", "250ms", "10us" or "2m". A bare number is seconds.
Result<Nanos> parse_duration(std::string_view text);
// Gives three significant digits, as in "210 µs" or "31.0 ms".
std::string format_duration(Nanos duration);

}  // namespace schedwhy
