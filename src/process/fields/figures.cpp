#include "process/fields/figures.hpp"

#include <fmt/core.h>

#include "process/parsing.hpp"

namespace schedwhy::process::figure {
namespace {

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;

std::int64_t bytes_in(const Cell& cell) { return std::get<Count>(cell.value).value; }
Nanos duration_in(const Cell& cell) { return std::get<Duration>(cell.value).value; }
std::time_t date_in(const Cell& cell) {
  return static_cast<std::time_t>(std::get<Instant>(cell.value).value / kSecond);
}
bool fits(const std::string& text, const Cell& cell) { return std::ssize(text) <= cell.width; }

std::tm local(std::time_t time) {
  std::tm parts{};
  localtime_r(&time, &parts);
  return parts;
}

std::string written(const std::tm& parts, const char* pattern) {
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

bool within_a_day(const Cell& cell) { return std::time(nullptr) - date_in(cell) <= kDay; }

}  // namespace

std::string kibibytes(const Cell& cell) { return std::to_string(bytes_in(cell) / 1024); }

std::string pages(const Cell& cell) { return std::to_string(bytes_in(cell) / page_bytes()); }

std::string scaled_memory(const Cell& cell) {
  constexpr std::string_view kUnits = "kmgtpe";
  std::string text = kibibytes(cell);
  double size = static_cast<double>(bytes_in(cell)) / 1024;
  for (int unit = 1; unit < std::ssize(kUnits) && (unit <= cell.least_unit || !fits(text, cell)); ++unit)
    text = fmt::format("{:.1f}{}", size /= 1024, kUnits[unit]);
  return text;
}

std::string cut_to_tenths(const Cell& cell) {
  const auto tenths = static_cast<std::int64_t>(10 * std::get<Ratio>(cell.value).value + 1e-9);
  std::string text = std::to_string(tenths / 10);
  if (tenths < 1000) text.append({'.', static_cast<char>('0' + tenths % 10)});
  return text;
}

std::string rounded_to_tenths(const Cell& cell) {
  const double value = std::get<Ratio>(cell.value).value;
  if (value == 0) return "0.0";
  const std::string text = fmt::format("{:.1f}", value);
  return fits(text, cell) ? text : fmt::format("{:.0f}", value);
}

std::string seconds(const Cell& cell) { return std::to_string(duration_in(cell) / kSecond); }

std::string milliseconds(const Cell& cell) {
  const Nanos time = duration_in(cell);
  return fmt::format("{}{}.{:06}", time < 0 ? "-" : "", std::abs(time / kMillisecond),
                     std::abs(time % kMillisecond));
}

std::string hours_clock(const Cell& cell) {
  const std::int64_t time = duration_in(cell) / kSecond;
  const std::string clock =
      fmt::format("{:02}:{:02}:{:02}", time % kDay / kHour, time % kHour / kMinute, time % kMinute);
  return time < kDay ? clock : fmt::format("{}-{}", time / kDay, clock);
}

std::string shortest_clock(const Cell& cell) {
  return hours_clock(cell).substr(duration_in(cell) < kHour * kSecond ? 3 : 0);
}

std::string minutes_clock(const Cell& cell) {
  const std::int64_t time = duration_in(cell) / kSecond;
  return fmt::format("{}:{:02}", time / kMinute, time % kMinute);
}

std::string clock_that_fits(const Cell& cell) {
  const std::int64_t time = duration_in(cell) / kSecond;
  std::string text = fmt::format("{}:{:02}.{:02}", time / kMinute, time % kMinute,
                                 duration_in(cell) % kSecond / (10 * kMillisecond));
  if (!fits(text, cell)) text = minutes_clock(cell);
  if (!fits(text, cell)) text = fmt::format("{},{:02}", time / kHour, time % kHour / kMinute);
  return fits(text, cell) ? text : fmt::format("{}d", time / kDay);
}

std::string full_date(const Cell& cell) { return written(local(date_in(cell)), "%a %b %e %H:%M:%S %Y"); }

std::string time_day_or_year(const Cell& cell) {
  const std::tm now = local(std::time(nullptr));
  const std::tm then = local(date_in(cell));
  return written(then, now.tm_year != then.tm_year ? "%Y" : now.tm_yday != then.tm_yday ? "%b%d" : "%H:%M");
}

std::string minute_or_day(const Cell& cell) {
  return written(local(date_in(cell)), within_a_day(cell) ? "%H:%M" : "%b %e");
}

std::string second_or_day(const Cell& cell) {
  return written(local(date_in(cell)), within_a_day(cell) ? "%H:%M:%S" : "%b %d");
}

}  // namespace schedwhy::process::figure
