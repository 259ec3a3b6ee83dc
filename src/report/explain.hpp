#pragma once

#include "query/explain.hpp"
#include "render/output.hpp"

namespace schedwhy {

// Each writes a stall as soon as it is explained.
Result<> write_explanation_text(Output& out, const TraceOutline& trace, Explanation& explanation);
Result<> write_explanation_json(Output& out, const TraceOutline& trace, TimeRange window,
                                Explanation& explanation);
Result<> write_explanation_csv(Output& out, const TraceOutline& trace, Explanation& explanation);

}  // namespace schedwhy
