#pragma once

#include "analysis/selection.hpp"
#include "analysis/totals/totals.hpp"
#include "event/event.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// The wait for a core that is over when this interval ends, cut to the window. It is empty if no wait is
// over. Throttling splits one wait into several intervals, and the summary counts them as one.
inline TimeRange finished_queue_wait(const ThreadState& was, Nanos end, const Event* cause,
                                     TimeRange window) {
  if (was.state != State::queued || (cause != nullptr && cause->splits_wait())) return {};
  return window.clip(was.wait_start(), end);
}

// One thread's wait for a core.
struct Wait {
  TimeRange range;
  ThreadId thread = 0;
};

// The few longest waits for a core of each power of two, longest first. They let the user go from a bar of
// the summary's histogram to an example.
Result<std::vector<Wait>> find_wait_examples(const store::TraceFile& file, const Selection& selection);

}  // namespace schedwhy
