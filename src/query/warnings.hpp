#pragma once

#include <optional>
#include <string>
#include <vector>

#include "event/trace_outline.hpp"

namespace schedwhy {

// Something that is wrong with a trace, or missing from it.
struct Warning {
  enum class Kind : std::uint8_t {
    damaged,      // in `range`, which is empty if no recorded time is lost
    more_damage,  // in `count` places in all, too many to list
    from_source,  // the recorder or the importer left `text` in the trace
    cut_short,
    lost_marks,  // these three have a `count`
    lost_samples,
    lost_events,
  };
  // A loss or damage changes what the trace shows, so it outranks a remark of the source.
  enum class Rank : std::uint8_t { remark, missing_data };

  Kind kind = Kind::from_source;
  TimeRange range = {};
  std::int64_t count = 0;
  bool at_least = false;  // the kernel did not count all of them
  std::string text = {};  // untrusted

  Rank rank() const { return kind == Kind::from_source ? Rank::remark : Rank::missing_data; }
  bool is_loss() const {
    return kind == Kind::lost_marks || kind == Kind::lost_samples || kind == Kind::lost_events;
  }
};

// The one list that every front end shows. What a source can never see is no warning, but its `Sight`.
std::vector<Warning> find_warnings(const TraceOutline& trace);

// How many events were lost, or nothing if the trace cannot tell.
std::optional<std::int64_t> lost_events_of(const TraceOutline& trace);
// How many stacks were lost, or nothing if the trace cannot tell.
std::optional<std::int64_t> lost_samples_of(const TraceOutline& trace);

// Whether a stall could be missing from the trace, so that it proves little if none is found.
bool could_hide_stall(const TraceOutline& trace);

}  // namespace schedwhy
