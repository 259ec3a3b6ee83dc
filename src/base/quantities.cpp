#include "base/quantities.hpp"

#include <fmt/core.h>

namespace schedwhy {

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

std::string format_quantity(std::int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1 || plural.empty())
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
  return fmt::format("{} {}", format_count(count), plural);
}

}  // namespace schedwhy
