#pragma once

#include <functional>
#include <limits>

#include "query/stalls/stall.hpp"
#include "render/json.hpp"

namespace schedwhy {

struct StallJsonOptions {
  // Each thread also gets `id`, its number in the trace. Unlike a tid, that is never used twice.
  bool with_thread_ids = false;
  // The lists `causes`, `waited_in` and `ran` are cut after so many items.
  std::size_t most_listed = std::numeric_limits<std::size_t>::max();
};

// The one JSON shape of a stall, as the fields of the open object.
void write_stall_json(JsonWriter& json, const TraceOutline& trace, const Stall& stall,
                      const StallJsonOptions& options = {});

// Calls its argument with one stall after the other.
using EachStall = std::function<Result<>(const std::function<void(const Stall&)>&)>;
// A row for each cause.
Result<> write_stalls_csv(Output& out, const TraceOutline& trace, const EachStall& each_stall);

}  // namespace schedwhy
