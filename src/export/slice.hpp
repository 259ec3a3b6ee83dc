#pragma once

#include <functional>

#include "export/formats.hpp"

namespace schedwhy::exports {

// The trace's info, as it holds for what the request leaves of it.
TraceInfo info_of_slice(const Request& request);

// Gives the selected events as a trace that stands alone: it opens with each thread's state, and the first
// event of each thread has a note. The selected threads are its targets, and its table has only its own
// stacks. `take` returns false to stop.
Result<> read_slice(const Request& request, const std::function<bool(const Batch&)>& take);

}  // namespace schedwhy::exports
