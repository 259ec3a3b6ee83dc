#pragma once

#include "query/findings/bottleneck.hpp"
#include "render/json.hpp"
#include "report/findings/wording.hpp"

namespace schedwhy {

FindingWording wording_of(const TraceOutline& trace, const Bottleneck& found);
std::string_view name_of(StepKind kind);
// "cc1 (17 processes) ran", with where.
std::string describe_step(const TraceOutline& trace, const Bottleneck::Step& step);
// The key "steps" of the open object.
void write_steps_json(JsonWriter& json, const TraceOutline& trace, const Bottleneck& found);

}  // namespace schedwhy
