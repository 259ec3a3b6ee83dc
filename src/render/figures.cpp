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

std::string bar_of(std::int64_t count, std::int64_t tallest) {
  constexpr std::int64_t kLongestBar = 40;
  return std::string(static_cast<std::size_t>((kLongestBar * count + tallest - 1) / tallest), '#');
}

}  // namespace schedwhy
