#include "query/warnings.hpp"

namespace schedwhy {
namespace {

std::optional<std::int64_t> loss_if_known(const TraceOutline& trace, std::int64_t counted) {
  // The part of a file that is missing may have told of a loss.
  const bool is_whole = trace.complete && trace.damaged.empty();
  if (trace.info.sees.lacks_losses || (counted == 0 && !is_whole)) return std::nullopt;
  return counted;
}

}  // namespace

std::vector<Warning> find_warnings(const TraceOutline& trace) {
  using Kind = Warning::Kind;
  constexpr std::size_t kMostDamagedPlaces = 3;
  std::vector<Warning> warnings;
  for (std::size_t i = 0; i < std::min(trace.damaged.size(), kMostDamagedPlaces); ++i)
    warnings.push_back({Kind::damaged, trace.damaged[i]});
  if (trace.damaged.size() > kMostDamagedPlaces)
    warnings.push_back({Kind::more_damage, {}, std::ssize(trace.damaged)});
  for (const StoredWarning& stored : trace.info.warnings) warnings.push_back({.text = stored.with_example()});
  if (!trace.complete) warnings.push_back({Kind::cut_short, trace.range});
  const EventCounts& counts = trace.counts;
  if (counts.lost_marks > 0) warnings.push_back({Kind::lost_marks, {}, counts.lost_marks});
  if (counts.lost_samples > 0) warnings.push_back({Kind::lost_samples, {}, counts.lost_samples});
  if (counts.lost_events > 0)
    warnings.push_back({Kind::lost_events, {}, counts.lost_events, counts.uncounted_losses > 0});
  return warnings;
}

std::optional<std::int64_t> lost_events_of(const TraceOutline& trace) {
  return loss_if_known(trace, trace.counts.lost_events);
}

std::optional<std::int64_t> lost_samples_of(const TraceOutline& trace) {
  return loss_if_known(trace, trace.counts.lost_samples);
}

bool could_hide_stall(const TraceOutline& trace) {
  const Sight& sees = trace.info.sees;
  return !sees.wakeups || sees.lacks_reasons || trace.counts.lost_events > 0 || !trace.complete ||
         !trace.damaged.empty();
}

}  // namespace schedwhy
