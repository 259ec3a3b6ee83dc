#include "base/wall_time.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <ctime>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

constexpr Nanos kMinute = 60 * kSecond;
constexpr Nanos kDay = kMinute * 60 * 24;

struct LogLayout {
  const char* format;
  bool has_date = true;
  bool has_year = true;
  Nanos precision = kSecond;
};

constexpr LogLayout kLogLayouts[] = {
    {"%Y-%m-%dT%H:%M:%S"},
    {"%Y-%m-%d %H:%M:%S"},
    {"%Y/%m/%d %H:%M:%S"},            // nginx's errors, and Go
    {"%d/%b/%Y:%H:%M:%S"},            // access logs
    {"%d %b %Y %H:%M:%S"},            // Redis
    {"%a %Y-%m-%d %H:%M:%S"},         // systemctl
    {"%b %d %H:%M:%S", true, false},  // syslog and journalctl
    {"%H:%M:%S", false, false},
    {"%Y-%m-%dT%H:%M", true, true, kMinute},
    {"%Y-%m-%d %H:%M", true, true, kMinute},
    {"%H:%M", false, false, kMinute},
};

std::tm local_parts(Nanos time) {
  tzset();
  const auto seconds = static_cast<std::time_t>(time / kSecond);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return parts;
}

// Takes "+01", "+0100" or "+01:00".
std::optional<Nanos> parse_zone_offset(std::string_view text) {
  std::string digits(text.substr(1));
  if (digits.size() == 5 && digits[2] == ':') digits.erase(2, 1);
  if (digits.size() == 2) digits += "00";
  const auto number = parse_number<std::uint16_t>(digits);
  constexpr int kFarthestZone = 1400;
  if (digits.size() != 4 || !number || *number > kFarthestZone || *number % 100 >= 60) return std::nullopt;
  return (text.front() == '-' ? -kMinute : kMinute) * (*number / 100 * 60 + *number % 100);
}

}  // namespace

Result<WallTime> WallTime::parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  WallTime time;
  time.text_ = text;
  for (const LogLayout& layout : kLogLayouts) {
    std::tm parts{};
    const char* rest = strptime(time.text_.c_str(), layout.format, &parts);
    // strptime reads "10:00:99" as nine seconds, with a digit left over.
    if (rest == nullptr || *rest == ':' || (*rest >= '0' && *rest <= '9')) continue;
    if (layout.has_date)
      time.date_ = {layout.has_year ? std::optional(parts.tm_year) : std::nullopt, parts.tm_mon,
                    parts.tm_mday};
    time.hour_ = parts.tm_hour;
    time.minute_ = parts.tm_min;
    time.second_ = parts.tm_sec;
    time.precision_ = layout.precision;
    TRY(time.parse_fraction_and_zone(rest));
    return time;
  }
  return Error{
      fmt::format("'{}' is not a time of day. Write it like 14:03:27.412 or 2026-12-31T14:03:27Z.", text)};
}

Result<> WallTime::parse_fraction_and_zone(std::string_view rest) {
  if (precision_ == kSecond && (rest.starts_with('.') || rest.starts_with(','))) {
    for (rest.remove_prefix(1); !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; rest.remove_prefix(1)) {
      if (precision_ > 1) fraction_ += (rest[0] - '0') * (precision_ /= 10);
    }
  }
  rest = trim(rest);
  tzset();
  if (rest == "Z" || rest == "UTC" || rest == "GMT") {
    zone_ = 0;
  } else if (rest.starts_with('+') || rest.starts_with('-')) {
    zone_ = parse_zone_offset(rest);
  } else if (rest == tzname[0] || rest == tzname[1]) {
    // Other abbreviations are refused, because many stand for several zones.
    is_summer_time_ = rest == tzname[0] ? 0 : 1;
  }
  if (rest.empty() || zone_ || is_summer_time_) return Ok{};
  return Error{
      fmt::format("'{}' ends in '{}', which is no time zone that is known here. Write it like +01:00 or UTC.",
                  text_, rest)};
}

std::vector<WallTime::Date> WallTime::dates_near(Nanos time) const {
  if (date_ && date_->year) return {*date_};
  std::vector<Date> dates;
  // A trace that is longer than this holds the time twice in these days or years already.
  for (int step = -2; step <= 3; ++step) {
    const std::tm day = local_parts(time + (date_ ? 0 : step * kDay));
    dates.push_back(date_ ? Date{day.tm_year + step, date_->month, date_->day}
                          : Date{day.tm_year, day.tm_mon, day.tm_mday});
  }
  return dates;
}

// Returns nothing if the clock never showed that time, as on 30 February.
std::optional<Nanos> WallTime::on(const Date& date, int is_summer_time) const {
  std::tm parts{};
  parts.tm_year = date.year.value_or(0);
  parts.tm_mon = date.month;
  parts.tm_mday = date.day;
  parts.tm_hour = hour_;
  parts.tm_min = minute_;
  parts.tm_isdst = is_summer_time;
  const Nanos seconds = zone_ ? timegm(&parts) : std::mktime(&parts);
  if (seconds < 0 || seconds >= kEndOfTime / kSecond || parts.tm_mday != date.day || parts.tm_hour != hour_ ||
      (!zone_ && parts.tm_isdst != is_summer_time) ||
      is_summer_time != is_summer_time_.value_or(is_summer_time))
    return std::nullopt;
  return (seconds + second_) * kSecond + fraction_ - zone_.value_or(0);
}

Result<TimeRange> WallTime::beside(TimeRange near) const {
  const auto distance = [&](Nanos time) {
    return std::max<Nanos>({near.start - (time + precision_ - 1), time - (near.end - 1), 0});
  };
  std::optional<Nanos> best;
  for (const Date& date : dates_near(near.start)) {
    for (const int is_summer_time : {0, 1}) {
      const std::optional<Nanos> time = on(date, is_summer_time);
      if (!time || time == best) continue;
      if (best && distance(*best) == 0 && distance(*time) == 0) {
        return Error{fmt::format("The trace holds {} more than once. Give one of them, such as {} or {}.",
                                 text_, format_timestamp(*best), format_timestamp(*time))};
      }
      if (!best || distance(*time) < distance(*best)) best = time;
    }
  }
  if (!best) return Error{fmt::format("The calendar has no time '{}'. Check its date.", text_)};
  return TimeRange{*best, *best + precision_};
}

std::string format_time_of_day(Nanos time) {
  const std::tm parts = local_parts(time);
  return fmt::format("{:02}:{:02}:{:02}.{:03}", parts.tm_hour, parts.tm_min, parts.tm_sec,
                     time % kSecond / kMillisecond);
}

std::string format_timestamp(Nanos time) {
  const std::tm parts = local_parts(time);
  const long minutes = std::abs(parts.tm_gmtoff) / 60;
  return fmt::format("{}-{:02}-{:02}T{}{}{:02}:{:02}", 1900 + parts.tm_year, 1 + parts.tm_mon, parts.tm_mday,
                     format_time_of_day(time), parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace schedwhy
