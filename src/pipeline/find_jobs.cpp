#include "pipeline/find_jobs.hpp"

#include "pipeline/replay.hpp"

namespace schedwhy {

Result<std::vector<LoopReport>> find_jobs(const store::TraceFile& file, const Selection& selection,
                                          const JobOptions& options, LoopReports::Keep keep) {
  keep.window = selection.window;
  LoopReports reports(keep);
  JobFinder finder(
      file.outline(), options, [&selection](ThreadId id) { return selection.has_thread(id); },
      [&reports](const Loop& loop, std::span<const Job> jobs) { reports.add(loop, jobs); });
  TRY(replay(file, chunks_from(file, 0), finder));
  std::vector<LoopReport> found = reports.finish();
  if (found.empty() && options.mark)
    return Error{"These threads have no frame, span or instant named '" + *options.mark +
                 "'. To list the marks: events --kind mark"};
  return found;
}

}  // namespace schedwhy
