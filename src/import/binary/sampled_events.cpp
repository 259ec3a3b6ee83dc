#include "import/binary/sampled_events.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "base/strings.hpp"

namespace schedwhy::imports {

bool name_the_same_event(std::string_view one, std::string_view other) {
  const std::string_view event = split_once(one, '/').second;
  return one == other || (!event.empty() && event == split_once(other, '/').second);
}

void OtherSamples::count(std::string_view event, std::int64_t samples) {
  // A text file can name any number of events, and each name would get its own warning.
  constexpr std::size_t kMostNames = 8;
  const std::string name(event);
  by_event_[by_event_.size() < kMostNames || by_event_.contains(name) ? name : "further events"] += samples;
}

void OtherSamples::warn(ForeignTrace& trace, std::string_view profiled) const {
  for (const auto& [event, count] : by_event_) {
    trace.warn(fmt::format("only the samples of {} are read, and not the {} of {}.", profiled,
                           format_quantity(count, "sample"), event));
  }
}

void warn_of_missing_chains(ForeignTrace& trace, std::int64_t count) {
  if (count == 0) return;
  trace.warn(
      fmt::format("{} only the kernel's part. The rest was deferred until the thread returned to user space, "
                  "and is not in the file.",
                  format_quantity(count, "stack has", "stacks have")));
}

}  // namespace schedwhy::imports
