#pragma once

#include <string>
#include <vector>

#include "query/notices.hpp"
#include "render/output_format.hpp"

namespace schedwhy {

// The lines of `watch`, without their newlines.
class NoticeText {
 public:
  // Text counts its times from `origin`. Lines about freezes have columns of their own in CSV.
  NoticeText(OutputFormat format, Nanos origin, bool of_freezes = false)
      : format_(format), origin_(origin), of_freezes_(of_freezes) {}

  // Empty where the format has none.
  std::string heading() const;
  std::string line(const Notice& notice) const;

 private:
  OutputFormat format_;
  Nanos origin_;
  bool of_freezes_;
};

// "NAME=value" for each variable of --exec. The names are the keys of CSV in capitals, and those of
// the cause of a wait that has ended. A value is printable, and is empty if it is not known or does not
// apply.
std::vector<std::string> exec_variables(const Notice& notice, const std::optional<ExplainedWait>& wait);

// Says which of the reasons the source cannot see. If that is all of them, it adds what to do.
std::string unseen_reasons_text(const TraceInfo& info, UnseenReasons unseen);

// Says what the lines of a trace without wake-ups lack. It can follow "warning: ".
std::string missing_wakeups_text(const TraceInfo& info);

}  // namespace schedwhy
