#pragma once

#include "analysis/explain/stall.hpp"
#include "event/trace_outline.hpp"
#include "render/json.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {

void write_stall_text(Output& out, const Terminal& terminal, const Stall& stall);
// The fields of the open object.
void write_stall_json(JsonWriter& json, const TraceOutline& trace, const Stall& stall);
// Calls its argument with one stall after the other.
using EachStall = std::function<Result<>(const std::function<void(Stall&)>&)>;
// A row for each cause.
Result<> write_stalls_csv(Output& out, const TraceOutline& trace, const EachStall& each_stall);

}  // namespace schedwhy::cli
