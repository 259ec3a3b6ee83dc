#include "render/figures.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace schedwhy {

std::string format_seconds(Nanos time, int decimals) {
  const Nanos size = std::abs(time);
  const std::string fraction = fmt::format("{:09}", size % kSecond).substr(0, decimals);
  return fmt::format("{}{}.{}", time < 0 ? "-" : "", size / kSecond, fraction);
}

std::string format_percent(double part, double whole) {
  if (part >= whole && whole > 0) return "100%";
  const double percent = whole > 0 ? 100 * part / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95) return ">99.9%";
  return fmt::format("{:.1f}%", percent);
}

std::string format_count(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t at = text.size(); at > sign + 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  double value = static_cast<double>(bytes) / 1000;
  const char* unit = "kB";
  for (const char* larger : {"MB", "GB"}) {
    if (value < 999.95) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.1f} {}", value, unit);
}

std::string bar_of(std::int64_t count, std::int64_t tallest) {
  constexpr std::int64_t kLongestBar = 40;
  return std::string(static_cast<std::size_t>((kLongestBar * count + tallest - 1) / tallest), '#');
}

std::string format_quantity(std::int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1 || plural.empty())
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
  return fmt::format("{} {}", format_count(count), plural);
}

}  // namespace schedwhy
