#pragma once

#include <functional>

#include "export/formats.hpp"

namespace schedwhy::exports {

// Returns the trace's info, adjusted to the part of the trace that the request selects.
TraceInfo info_of_slice(const Request& request);

// Gives the selected events as a trace that stands alone: it opens with each thread's state, and the first
// event of each thread has a note. The selected threads are its targets, and its table has only its own
// stacks. `take` returns false to stop.
Result<> read_slice(const Request& request, const std::function<bool(const Batch&)>& take);

}  // namespace schedwhy::exports
