#include "pipeline/summarize.hpp"

#include "analysis/findings.hpp"
#include "pipeline/explain_file.hpp"
#include "pipeline/find_jobs.hpp"
#include "pipeline/replay.hpp"

namespace schedwhy {
namespace {

// Only checkpoints that contradict the events can break this, and checksums cannot show a forged one.
bool adds_up(const SummaryRow& row) {
  Nanos left = row.totals->lifetime;
  for (const Nanos time : row.totals->by_state) {
    if (time < 0 || time > left) return false;
    left -= time;
  }
  return left == 0;
}

}  // namespace

Result<Summary> summarize(const store::TraceFile& file, const Selection& selection, SummaryOptions options) {
  const TraceOutline& trace = file.outline();
  // A sample means something only beside the one before it, which may be in any earlier chunk.
  const bool sampled = !trace.info.sees.switches;
  const ChunkSpan span = chunks_from(file, sampled ? 0 : selection.window.start);
  const std::size_t workers = sampled                ? 1
                              : options.workers != 0 ? options.workers
                                                     : worthwhile_workers(file, span);
  auto tally = std::make_unique<Tally>(trace, selection);
  TRY(replay_in_parallel(file, span, workers, *tally));

  Summary summary(trace, selection, std::move(tally));
  if (!sampled && !std::ranges::all_of(summary.threads, adds_up))
    return Error{
        "The trace contradicts itself, so schedwhy did not write it as it is. Use the original file."};
  if (!options.findings || trace.info.sees.lacks_cores) return summary;
  std::vector<LoopReport> loops;
  options.jobs.marks_only = true;
  if (trace.counts.marks > 0 && !sampled) loops = TRY(find_jobs(file, selection, options.jobs, {.worst = 1}));
  summary.findings = TRY(
      find_findings(summary, loops, [&file](ThreadId thread, TimeRange range, std::optional<JobContext> job) {
        return explain_in_file(file, thread, range, job);
      }));
  return summary;
}

}  // namespace schedwhy
