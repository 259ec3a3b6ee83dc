#pragma once

#include "analysis/waits/notice.hpp"
#include "cli/reading.hpp"

namespace schedwhy::cli {

// A fact that does not apply is NotApplicable. The keys are those of CSV and of --exec's variables.
struct Fact {
  std::string_view key;
  Value value;
};
std::vector<Fact> facts_of(const Notice& notice);

// The lines of `watch`, without their newlines. Text counts its times from `origin`.
class NoticeText {
 public:
  NoticeText(Format format, Nanos origin) : format_(format), origin_(origin) {}

  // Empty where the format has none.
  std::string heading() const;
  std::string line(const Notice& notice) const;

 private:
  Format format_;
  Nanos origin_;
};

}  // namespace schedwhy::cli
