#pragma once

#include "api/conversions.hpp"
#include "query/stalls/stall.hpp"

namespace schedwhy::api {

using ExplanationAnswer = std::unique_ptr<Answer<schedwhy_explanation>>;

ExplanationAnswer make_explanation(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy::api
