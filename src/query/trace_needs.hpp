#pragma once

#include <optional>

#include "analysis/selection.hpp"

namespace schedwhy {

// What a question needs of a trace. Our proc source samples totals and has no switches. Another tool's file
// may have switches without their cores, or only stack samples.
enum class TraceNeeds : std::uint8_t {
  switches,    // every switch, so that there are intervals to list or explain
  scheduling,  // switches or sampled totals, with their cores
  totals,      // the same, but the cores may be missing
  events,      // events of any kind, with their cores
  anything,
};

enum class TraceLack : std::uint8_t { scheduler_events, cores, switches };

// Why the trace cannot serve such a question, or nothing if it can. A filter on cores needs the cores too.
std::optional<TraceLack> find_trace_lack(const TraceInfo& info, TraceNeeds needs, const Filter& filter = {});

}  // namespace schedwhy
