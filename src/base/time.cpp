#include "base/time.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "base/strings.hpp"

namespace schedwhy {

Nanos monotonic_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

Result<Nanos> parse_duration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, Nanos>, 9> kUnits{{{"ns", 1},
                                                                             {"us", kMicrosecond},
                                                                             {"µs", kMicrosecond},
                                                                             {"ms", kMillisecond},
                                                                             {"s", kSecond},
                                                                             {"", kSecond},
                                                                             {"m", 60 * kSecond},
                                                                             {"min", 60 * kSecond},
                                                                             {"h", 3600 * kSecond}}};
  const Error malformed{"'" + std::string(text) + "' is not a time. Write it like 1.5s, 250ms or 10us."};
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view suffix = trim(text.substr(number.size()));
  const auto* unit = std::find_if(kUnits.begin(), kUnits.end(), [&](auto& u) { return u.first == suffix; });
  const auto [whole, fraction] = split_once(number, '.');
  if (unit == kUnits.end() || whole.size() + fraction.size() == 0 ||
      fraction.find('.') != std::string::npos) {
    return malformed;
  }

  // The arithmetic is in integers, so that a time copied from our output names the same nanosecond.
  const auto units = whole.empty() ? Nanos{0} : parse_number<Nanos>(whole);
  if (!units || *units >= kEndOfTime / unit->second) {
    return Error{"'" + std::string(text) + "' is too long a time. The limit is 146 years."};
  }
  Nanos rest = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    rest = (rest + (*digit - '0') * unit->second) / 10;
  }
  return *units * unit->second + rest;
}

std::string format_duration(Nanos duration) {
  if (duration < kMicrosecond) return fmt::format("{} ns", duration);
  // The limits below are the values that round up to the next power of ten.
  double value = static_cast<double>(duration) / kMicrosecond;
  const char* unit = "µs";
  for (const char* larger : {"ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

}  // namespace schedwhy
