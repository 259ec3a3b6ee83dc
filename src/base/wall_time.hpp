#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace schedwhy {

// A time of day or a timestamp, as a log writes it. Without a zone, it is in this machine's.
class WallTime {
 public:
  // Whether the text is meant as one, and not as a length of time.
  static bool is_meant(std::string_view text) { return text.find(':') != std::string_view::npos; }
  static Result<WallTime> parse(std::string_view text);

  // Returns the time that it stands for, since the Unix epoch: "14:03:27" is all of that second. What the
  // text leaves out of the date is chosen so that it is nearest to `near`. It fails if two choices lie
  // inside.
  Result<TimeRange> beside(TimeRange near) const;
  const std::string& text() const { return text_; }

 private:
  struct Date {
    std::optional<int> year;  // counted from 1900, as in `tm`
    int month = 0;
    int day = 0;
  };

  Result<> parse_fraction_and_zone(std::string_view rest);
  std::vector<Date> dates_near(Nanos time) const;
  std::optional<Nanos> on(const Date& date, int is_summer_time) const;

  std::string text_;
  std::optional<Date> date_;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  Nanos fraction_ = 0;
  Nanos precision_ = kSecond;
  std::optional<Nanos> zone_;  // east of UTC
  std::optional<int> is_summer_time_;
};

// These take a time since the Unix epoch, and write it in this machine's zone.
std::string format_time_of_day(Nanos time);  // "14:03:27.412"
std::string format_timestamp(Nanos time);    // "2026-12-31T14:03:27.412+01:00"

}  // namespace schedwhy
