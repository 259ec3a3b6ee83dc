#pragma once

#include "query/summary.hpp"
#include "record/session/session_options.hpp"
#include "store/reader.hpp"
#include "tui/watch/view.hpp"

namespace schedwhy::tui {

// Shows a file in the whole terminal until the user quits. `options.subject` is its path.
Result<> show_file(const store::TraceFile& file, const Selection& selection, WatchView::Options options,
                   Nanos limit);

// Shows a capture, without root, until it ends or the user quits. The view stays open after the end if the
// user is reading something, or with `hold`. Returns the exit status.
Result<int> show_capture(SessionOptions capture, WatchView::Options options, Nanos limit, bool hold);

}  // namespace schedwhy::tui
