#pragma once

#include "analysis/summary.hpp"

namespace schedwhy {

// One wait in words. `during` covers the wait, with the waiting thread alone selected.
Finding describe_wait(const TraceOutline& trace, const Wait& wait, const Occupancy& during);

}  // namespace schedwhy
