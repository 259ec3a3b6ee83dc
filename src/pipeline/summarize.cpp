#include "pipeline/summarize.hpp"

#include "analysis/findings.hpp"
#include "pipeline/replay.hpp"

namespace schedwhy {
namespace {

// Reads no further than it takes to be sure who held the cores during the window.
class ShortLook : public Occupancy {
 public:
  ShortLook(const TraceOutline& trace, const Selection& selection)
      : Occupancy(trace, selection), end_(selection.window.end) {}

  // A core that does not switch for a second is taken to be as it seems.
  bool satisfied(Nanos time) const { return time > end_ && (settled(end_) || time > end_ + kSecond); }

 private:
  Nanos end_;
};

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
  if (!options.findings) return summary;
  summary.findings = TRY(find_findings(summary, [&](const Selection& stretch) -> Result<Occupancy> {
    ShortLook look(trace, stretch);
    TRY(replay(file, chunks_for_cores_from(file, stretch.window.start), look));
    return Occupancy(std::move(look));
  }));
  return summary;
}

}  // namespace schedwhy
