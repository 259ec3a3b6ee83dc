#pragma once

#include <optional>
#include <vector>

#include "query/stalls/stall.hpp"
#include "query/triggers.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Triggers that came so close together that they share one trace.
struct TriggerGroup {
  // The trigger to tell the user about: the longest stall, or the first trigger if none is a stall. There
  // must be at least one.
  const Trigger& main_trigger() const;

  std::vector<Trigger> triggers;  // the first few, in the order in which they fired
  std::int64_t count = 0;
};

// Whether a trace of this range lacks the start of the trigger's stall.
inline bool began_before(const Trigger& trigger, TimeRange trace) {
  return trigger.is_stall() && trigger.stall.start < trace.start;
}

// Explains the trigger's stall from the trace that was saved for it. A trigger that is no stall, such as a
// signal, gets the stall of the trace's first finding, or nothing if no stall stands out.
Result<std::optional<Stall>> explain_trigger(const store::TraceFile& file, const Trigger& trigger);

}  // namespace schedwhy
