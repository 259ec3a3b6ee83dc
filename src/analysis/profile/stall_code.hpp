#pragma once

#include "analysis/explain/stall.hpp"
#include "analysis/profile/collector.hpp"

namespace schedwhy {

// Says in which functions the stalled thread waited and ran, from the profile of that number.
void add_code_to(Stall& stall, const TraceOutline& trace, const ProfileCollector& collector,
                 std::size_t number);

}  // namespace schedwhy
