#pragma once

#include <functional>

#include "event/trace_outline.hpp"
#include "render/json.hpp"

namespace schedwhy {

// The "trace" and "window" objects that a JSON document starts with. `more` adds fields to the first.
void write_trace_json(JsonWriter& json, const TraceOutline& trace, TimeRange window,
                      const std::function<void()>& more = {});

}  // namespace schedwhy
