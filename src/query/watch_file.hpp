#pragma once

#include "analysis/waits/queue_watch.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// The notices that watching would have given while the file was recorded: those of a QueueWatch with these
// options, or without them those of a RunWatch. `satisfied` ends it early.
Result<> watch_file(const store::TraceFile& file, const Selection& selection,
                    const std::optional<QueueWatch::Options>& queued, const NoticeSink& sink,
                    const std::function<bool()>& satisfied);

}  // namespace schedwhy
