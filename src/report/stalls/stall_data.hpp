#pragma once

#include <functional>

#include "query/stalls/stall.hpp"
#include "render/json.hpp"

namespace schedwhy {

// The one JSON shape of a stall, as the fields of the open object.
void write_stall_json(JsonWriter& json, const TraceOutline& trace, const Stall& stall);

// Calls its argument with one stall after the other.
using EachStall = std::function<Result<>(const std::function<void(const Stall&)>&)>;
// A row for each cause.
Result<> write_stalls_csv(Output& out, const TraceOutline& trace, const EachStall& each_stall);

}  // namespace schedwhy
